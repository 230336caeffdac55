"""Compare models, or systems trained with several seeds, with confidence intervals and a test against the first."""

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from os.path import expanduser, realpath

from ..runtime.errors import InputError
from ..runtime.streams import write_lines
from .options import add_test_options, band_width, open_translator, read_corpus_for

_OF_MODELS = """± is the 95% interval over {pairs:,} pairs, and p is against the first model.
This tells models apart, not recipes: two seeds of one recipe can differ too. To compare recipes, use --group."""
_OF_GROUPS = """SD is the standard deviation over seeds. The mean's interval and p, which is against the first system,
allow for the seeds and for the choice of the {pairs:,} test pairs."""


def add_arguments(parser: ArgumentParser) -> None:
    about = "folders or Hub ids; the first is the baseline"
    add_test_options(parser, required=False, nargs="+", action="extend", help=about)
    parser.add_argument(
        "--group",
        action="append",
        metavar="NAME=MODEL,MODEL,...",
        help="instead of --model: one system's models, trained with different seeds; repeat it for each system",
    )


def _named_models(arguments: Namespace) -> dict[str, list[str]]:
    """The models of each row of the table."""
    if bool(arguments.model) == bool(arguments.group):
        raise InputError("Give either --model for each model, or --group NAME=MODEL,MODEL,... for each system.")
    named, seen = {}, Counter[str]()
    for name in arguments.model or ():
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} ({seen[name]})"] = [name]
    for group in arguments.group or ():
        name, _, listed = group.partition("=")
        models = [expanduser(model.strip()) for model in listed.split(",")]  # a shell expands no ~ after a comma
        if not (name and all(models)):
            raise InputError(f"--group takes a name and its models, as in dot=runs/dot-1,runs/dot-2; got {group!r}.")
        if name in named or len(set(map(realpath, models))) < len(models):
            raise InputError(f"--group {group}: give each group its own name, and list each of its models once.")
        named[name] = models
    return named


def run(arguments: Namespace) -> None:
    width, named = band_width(arguments), _named_models(arguments)
    groups = {name: [open_translator(arguments, model) for model in models] for name, models in named.items()}
    baseline = next(iter(groups))
    corpus = read_corpus_for(groups[baseline][0], arguments.test_file, arguments)

    from ..evaluation.scoring import compare_groups, compare_models
    from ..views.plots import plot_by_length
    from ..views.tables import comparison_table, group_table, length_table

    options = {"tokenize": arguments.tokenize, "by_length": width}
    if arguments.group:
        results = compare_groups(groups, corpus, **options)
        report = [group_table(results), "", _OF_GROUPS.format(**results[baseline])]
    else:
        results = compare_models({name: translator for name, (translator,) in groups.items()}, corpus, **options)
        report = [comparison_table(results), "", _OF_MODELS.format(**results[baseline])]
    report.append("Exact match is 100 - SER.\nBLEU {signature}\nchrF {chrf_signature}".format(**results[baseline]))
    if width:
        report += [f"\n{name}\n\n{length_table(scores['by_length'])}" for name, scores in results.items()]
    write_lines([json.dumps(results)] if arguments.json else report)
    if arguments.plot:
        plot_by_length(results, arguments.plot)
