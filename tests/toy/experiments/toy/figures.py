from bnnexp.report.style import CaptionedFigure, panels


def draw(config, tables):
    figure, [[axes]] = panels()
    axes.scatter(tables["means"]["size"], tables["means"]["mean"])
    axes.set(title=config.data.label)
    yield CaptionedFigure("toy_means", figure, "Means", f"Labelled {config.data.label}.", ("means",))
