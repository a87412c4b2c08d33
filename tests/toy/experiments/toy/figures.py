from bnnexp.report.style import CaptionedFigure, page_panels


def draw(config, tables):
    figure, [[axes]] = page_panels(1, 1, 2.75)
    axes.scatter(tables["means"]["size"], tables["means"]["mean"])
    axes.set(title=config.data.label)
    yield CaptionedFigure("toy_means", figure, "Means", f"Labelled {config.data.label}.", ("means",))
