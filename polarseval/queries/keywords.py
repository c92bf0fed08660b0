"""The shared keywords, described once and added to the signature and the help of each method that takes them."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import wraps
from textwrap import dedent
from typing import Any, TypeVar, cast, get_args

import numpy as np
import polars as pl

from polarseval.errors import unknown
from polarseval.inputs.options import Settings

C = TypeVar("C", bound=Callable[..., Any])


class _Shared:
    """
    label
        The true class: a column name or an expression, as every column argument is.
    prediction
        The predicted class, or a list of such columns for several models. By default the column "prediction" if there
        is one, else the decisions of the column "score".
    score
        A number that is higher for the positive class, or a list of such columns for several models. For a score of
        each class, give a `{class: column}` dict, a Struct, or an Array or List column together with `classes`.
    threshold
        A row is predicted positive where `score >= threshold`. By default 0.5, which needs scores within [0, 1].
        A dict gives each model its own, or with multilabel scores each class. So does the result of `best_threshold`.
    logits
        True turns scores into probabilities, by the sigmoid or for class scores the softmax. False leaves them as they
        are. Class scores outside [0, 1] need one or the other before they can be ranked.
    unknown
        "wrong" counts a prediction that is none of the classes, such as a failed answer, as an error and not a class.
    positive
        The class to detect. By default True or 1. Among three or more classes, it stands against the rest.
    classes
        The classes in order. By default an Enum's categories, else those that occur, sorted. They also name the
        positions of a multilabel matrix: an Array or List with a 0 or 1 for each class.
    by
        Columns to group the rows by. Null is a group.
    weight
        A column of importance or sampling weights.
    count
        A column that says how many rows each row stands for.
    missing
        "error" refuses a null or NaN in a column that is used. "drop" leaves those rows out.
    model
        For long format, which has a row for each model and example: the column that names the model.
    id
        For long format: the column, or list of columns, that matches the models' rows of one example.
    average
        "binary" is for the positive class alone. "macro", "micro" and "weighted" average over the classes, "samples"
        over multilabel rows, and for AUC "ovo" and "ovo_weighted" over pairs of classes.
    ci
        The level of a confidence interval, such as 0.95.
    ci_method
        How the interval is made. "auto" suits every metric; the result's `method` names what it chose.
    cluster
        A column whose equal values mark rows that are not independent, such as one patient's visits.
    resamples
        How many times the bootstrap resamples.
    seed
        The seed of the bootstrap.
    costs
        The price of each error, as `{"fn": 4, "fp": 1}` or `{(label, prediction): cost}`. A price may be a column or
        an expression, as in `{"fn": "amount", "fp": 5}`.
    beta
        For `fbeta`: how many times as much recall matters as precision.
    weighting
        For `kappa`: "linear" or "quadratic" makes near misses between ordered classes count less.
    fpr_range
        For a partial AUC: the lowest and highest false positive rate.
    tpr_range
        For a partial AUC: the lowest and highest true positive rate.
    k
        How many top places count. With `weight`, these are the rows that the weights stand for.
    bins
        How many bins of probability there are, or a list of their rising edges, such as `[0, 0.01, 0.1, 1]`.
    binning
        "uniform" bins are of equal width, "quantile" bins of equal size, and "isotonic" ones are the isotonic fit's.
        "smooth" fits a smooth curve in place of bins.
    max_points
        Thin the curve to at most this many real points that keep its shape.
    at
        The thresholds to give rows for. By default each distinct score.
    metric
        A name from `polarseval.catalog()`. By default AUC where there are scores, else accuracy.
    baseline
        Compare each model with this one. By default all pairs are compared.
    models
        A `{name: model}` dict, a list or one model. A model has scikit-learn's `fit` and `predict`, and for score
        metrics `predict_proba` or `decision_function`.
    features
        Names, expressions or a selector, which the models get as a polars frame. The default is every column that is
        not the label, group or weight.
    plan
        `KFold`, `Holdout`, `LeaveOneOut`, `Bootstrap632` or a scikit-learn splitter. By default ten stratified folds.
    group
        A column whose rows stay on one side of every split, such as a patient's ID.
    jobs
        How many fits run at once, on threads.
    """


class _ExampleFrame:
    """
    >>> import polars as pl, polarseval
    >>> df = pl.DataFrame({
    ...     "label": [1, 0, 1, 1, 0, 0, 0, 0],
    ...     "prediction": [1, 1, 1, 0, 0, 0, 0, 0],
    ...     "score": [0.9, 0.8, 0.7, 0.4, 0.3, 0.2, 0.1, 0.05],
    ...     "other": [0.6, 0.7, 0.3, 0.4, 0.5, 0.1, 0.35, 0.2],
    ...     "region": ["north", "north", "south", "south", "north", "north", "south", "south"],
    ... })
    """


def public(target: C) -> C:
    """Give a function, or each public method of a class, its full signature and help.

    It then also refuses an unknown keyword, and copies its arguments at the call.
    """
    if inspect.isfunction(target):
        return cast(C, _completed(target))
    for name, method in list(vars(target).items()):
        if inspect.isfunction(method) and not name.startswith("_"):
            setattr(target, name, _completed(method))
    return target


def _completed(method: Callable[..., Any]) -> Callable[..., Any]:
    # Without the annotations, whose long unions would bury the names.
    own = inspect.signature(method).parameters.values()
    parameters = {each.name: each.replace(annotation=each.empty) for each in own if each.kind != each.VAR_KEYWORD}
    for options in (get_args(each.annotation)[0] for each in own if each.kind == each.VAR_KEYWORD):
        for name in sorted(options.__optional_keys__ - parameters.keys(), key=_order):
            parameters[name] = inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=getattr(Settings, name, None)
            )

    names = [name for name in parameters if name != "self"]

    @wraps(method)
    def call(*arguments: Any, **keywords: Any) -> Any:
        for name in sorted(keywords.keys() - parameters.keys()):
            raise unknown("option", name, names)
        return method(*map(_copied, arguments), **_copied(keywords))

    vars(call)["__signature__"] = inspect.Signature(list(parameters.values()))
    call.__doc__ = _help(inspect.cleandoc(method.__doc__ or ""), names)
    return call


def _copied(value: Any) -> Any:
    """So that changing a list or a dict later does not change a plan that was made with it."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return {key: _copied(each) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value.clone() if isinstance(value, pl.Series) else value


def _help(text: str, names: list[str]) -> str:
    """A docstring with an entry for every parameter, and with its example's frame unless it makes its own."""
    summary, *parts = re.split(r"\n\n(\w+)\n-{3,}\n", text)
    sections = {"Parameters": ""} | dict(zip(parts[::2], parts[1::2], strict=True))
    entries = _SHARED | _entries(sections["Parameters"])
    sections["Parameters"] = "\n".join(f"{name}\n{entries[name]}" for name in names if name in entries)
    if "import polars" not in sections.get("Examples", "import polars"):
        sections["Examples"] = f"{inspect.cleandoc(_ExampleFrame.__doc__ or '')}\n{sections['Examples']}"
    return "\n\n".join([summary, *(f"{title}\n{'-' * len(title)}\n{body}" for title, body in sections.items() if body)])


def _entries(text: str) -> dict[str, str]:
    """Each parameter's description, from lines of names with indented lines below them."""
    found = re.findall(r"^(\w[\w, ]*)(?::.*)?\n((?: +.*\n?)+)", text, re.MULTILINE)
    return {name.strip(): said.rstrip() for names, said in found for name in names.split(",")}


def _order(name: str) -> tuple[int, str]:
    return [*_SHARED, name].index(name), name


_SHARED = _entries(dedent(_Shared.__doc__ or ""))
