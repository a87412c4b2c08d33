from bnnexp.claims import Rule, over_repeats


def check(config, tables):
    rule = Rule("positive", "The mean is positive.", "the mean", above=0)
    return [rule.judge(over_repeats(tables["means"]["mean"]))]


def findings(config, tables):
    return [f"{len(tables['means'])} means labelled {tables['means']['label'][0]}"]
