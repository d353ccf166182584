"""The methods paragraph and the reproducibility checklist, filled from the data."""

from localcal.audit import people, values, verdict
from localcal.audit.findings import Findings
from localcal.audit.words import counted
from localcal.store.rows import Row

Item = tuple[str, object]


def paragraph(found: Findings) -> str:
    """Tool, purpose, customisation, validation, people's part, limitations."""
    sentences = [*_model_use(found), _drafting(found)]
    if found.screening:
        sentences += people.paragraph(found)
    return " ".join(filter(None, [*sentences, verdict.outcome(found), *verdict.limitations(found)]))


def _model_use(found: Findings) -> list[str]:
    setting, artefact = found.environment, found.artefact
    if not (setting and artefact):
        return [
            f"Records were managed in localcal {found.data.about['localcal']}.",
            f"No language model {'screened' if found.screening else 'read'} them under the present rules.",
        ]
    model = setting["model"]
    tool = (
        f"localcal {setting['localcal']} and the language model {_model(model)}, "
        f"{'through a model server' if 'host' in model else 'run locally'}, {_dates(found)}"
    )
    if found.screening:
        purpose = [
            f"Titles and abstracts were screened with the help of {tool}.",
            f"The model scored each record that it read against fixed criteria, with {_role(found)}.",
        ]
    else:
        purpose = [
            f"The {found.contract.task} task used {tool}.",
            f"Under fixed rules, the model {found.task.job}.",
        ]
    tested = verdict.performance(found) or ["The model in use was not tested on held-out records."]
    return [*purpose, _customisation(found), _threshold(found), *tested]


def _drafting(found: Findings) -> str:
    if not (runs := found.data.finished("draft")):
        return ""
    name = found.model_of(runs[-1])["name"]
    return (
        f"For a first draft of the criteria, the language model {name} sorted the protocol's own sentences."
    )


def _model(model: Row) -> str:
    return f"{model['name']} ({', '.join(filter(None, (model.get('quantisation'), model['backend'])))})"


def _dates(found: Findings) -> str:
    own = {run["id"] for run in found.runs}
    ends = (row for row in found.data.tables["run_results"] if row["run_id"] in own)
    days = sorted(row["at"][:10] for row in (*found.runs, *ends))
    return f"on {days[0]}" if days[0] == days[-1] else f"from {days[0]} to {days[-1]}"


def _role(found: Findings) -> str:
    if found.flow.machine_excluded:
        return "the power to exclude records that no person read"
    return "no record excluded on its word alone"


def _customisation(found: Findings) -> str:
    if not (run := found.calibration):
        return "It was not calibrated on this review."
    result, settings = run["result"], run["settings"]
    sizes = result["split"]
    steps = []
    if settings["harness"]:
        steps.append("the prompt's wording was edited by hand")
    if settings["few_shot"]:
        steps.append(f"the prompt was given {counted(settings['few_shot'], 'worked example')}")
    if proposals := sum(result["candidates"].values()):
        steps.append(
            f"a GEPA search (reflection model {settings['reflector']['name']}, metric {result['metric']}, seed "
            f"{settings['seed']}) made {counted(proposals, 'proposal')} for the prompt's wording, of which "
            f"{'one' if result['winner'] else 'none'} was adopted"
        )
    if result["decision"]["basis"] == "head":
        steps.append("a classifier was fitted on the model's readings and the records' words")
    elif result["decision"]["basis"] != "student" and not found.screening:
        steps.append("a decision layer was fitted on the model's outputs")
    relevant = f" ({sizes['train_includes'] + sizes['val_includes']:,} relevant)" if found.screening else ""
    return (
        f"In calibration on {sizes['train']:,} training and {sizes['val']:,} validation records{relevant}, "
        f"{'; '.join(steps) or 'nothing was changed'}."
    )


def _threshold(found: Findings) -> str:
    if not (found.screening and found.artefact):
        return ""
    decision = found.artefact["decision"]
    if decision["basis"] == "student":
        return "The model's own answers were taken as its labels."
    if decision["exclude_below"] is None:
        return "No threshold for exclusion was set."
    return f"Scores below {decision['exclude_below']:.3g} meant exclusion, under the {decision['policy']} policy."


def checklist(found: Findings) -> list[Item]:
    """Each item with what the data say, or a false value where they say nothing."""
    return [*_tool(found), *(_tuning(found) if found.artefact else []), *_use(found)]


def _tool(found: Findings) -> list[Item]:
    names = ("Tool and dates of use", "Student model", "Sampling", "Execution environment", "Packages")
    if not (setting := found.environment):
        tool = f"localcal {found.data.about['localcal']}, from {found.data.tables['contracts'][0]['at'][:10]}"
        return [
            (names[0], f"{tool} to {found.data.date}"),
            (names[1], "None is in use under the present rules"),
        ]
    model, cpu = setting["model"], setting["cpu"]
    sampler = "; ".join(f"{name}: {value}" for name, value in model["sampler"].items())
    entries = (
        f"localcal {setting['localcal']}, {_dates(found)}",
        f"{_model(model)}; weights {model['weights']}; template {model['template'][:12]}; context "
        f"{model['context']} tokens",
        sampler or None,
        f"{setting['os']}; {cpu['name']}, {cpu['cores']} cores, {setting['memory_gb']} GB; Python "
        f"{setting['python']}; {model['build'].partition(';')[0]}",
        ", ".join(f"{name} {version}" for name, version in setting["packages"].items()),
    )
    return list(zip(names, entries, strict=True))


def _tuning(found: Findings) -> list[Item]:
    names = ("Reflection model", "Random seeds", "Split sizes", "Metric and optimiser")
    if not (run := found.calibration):
        return [(name, None) for name in names]
    result, settings = run["result"], run["settings"]
    sizes, reflector = result["split"], settings["reflector"]
    source = "its source under metric/ in the bundle"
    if result["metric"].startswith("python:"):
        shown = any(row["hash"] == result["metric"] and row["source"] for row in found.data.metrics)
        source = (
            f"its source {'in the bundle, in metrics.jsonl' if shown else 'withheld, as it quotes a record'}"
        )
    entries = (
        f"{reflector['name']}, {'remote' if reflector['remote'] else 'local'}, at temperature "
        f"{settings['reflector_temperature']}"
        if result["candidates"]
        else "None was used",
        f"Split {sizes['seed']}; optimiser {settings['seed']}",
        "; ".join(
            f"{name} {sizes[part]:,}"
            + (f" ({sizes[f'{part}_includes']:,} relevant)" if found.screening else "")
            for part, name in (("train", "Training"), ("val", "validation"), ("test", "test"))
        ),
        f"{result['metric']}, with {source}; budget {settings['budget']}, minibatch "
        f"{settings['minibatch']}, {counted(result['metric_calls'], 'metric call')}",
    )
    return list(zip(names, entries, strict=True))


def _use(found: Findings) -> list[Item]:
    artefact, result, trip = found.artefact, found.measured, found.round_trip
    versions = {row["hash"] for row in found.data.tables["contracts"]}
    direct = any(row["condition"] == "label style" for study in found.studies for row in study["rows"])
    unjudged = "; ".join(f"{problem}: {n:,}" for problem, n in sorted(found.not_judged.items()))
    sent = len(found.data.tables["ledger"])
    unit, answers = ("record", "labels") if found.screening else ("case", "outputs")
    only_screening: list[Item] = [
        ("Thresholds", _threshold(found)),
        ("Direct-prompt reference", "The study's label style" if direct else None),
    ]
    return [
        (
            "Criteria" if found.screening else "Rules",
            f"Version {found.contract.hash[:12]}, of {counted(len(versions), 'version')} in all",
        ),
        ("Saved artefact", artefact and f"{artefact['hash'][:12]}, under artefacts/ in the bundle"),
        ("Held-out figures and baseline", result and f"{counted(result['n'], unit)}, with 95% intervals"),
        *only_screening * found.screening,
        (
            "Agreement of uncached repeats",
            trip
            and f"{trip['same_label']} of {trip['records']} {answers} the same; largest change in score "
            f"{trip['largest_difference']:.3f}",
        ),
        (
            f"{unit.capitalize()}s that the model could not judge",
            artefact and (f"Left to people ({unjudged})" if unjudged else "None"),
        ),
        *(people.checklist(found) if found.screening else [("Reviewers", values.reviewers(found))]),
        ("Requests to a remote reflector", f"{sent:,}, listed under Cost" if sent else "None"),
    ]
