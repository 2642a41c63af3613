"""One study's settings, checked, as its blueprints read them."""

import json
import re
from dataclasses import asdict
from typing import Any

from caseness.fingerprints import code_hash, short_hash
from caseness.methods.base import Design
from caseness.methods.registry import METHODS, method_named
from caseness.workspace.checks import NAMED_EVENTS, Characteristics, checked_columns, has_row_number_ids
from caseness.workspace.codes import code_sets
from caseness.workspace.settings import Settings
from caseness.workspace.studies import Outcome, Study

# The fields of an instrument that change none of its totals.
UNSCORED_FIELDS = {"self_harm_item", "higher_is", "caseness", "remission", "reliable_change", "severity_cuts"}


def study_variables(name: str, settings: Settings, characteristics: Characteristics) -> dict[str, Any]:
    study, (column_types, column_keys) = settings.studies[name], checked_columns(name, settings, characteristics)
    method, outcome = method_named(study.method), study.outcome
    instrument = outcome.instrument if outcome else ""
    score_range = (settings.instruments[instrument].min, settings.instruments[instrument].max) if outcome else ()
    design = Design(study.method, study.protocol, study.seed, study.options, instrument, study.domains, *score_range)
    constants = {
        **study.model_dump(include={"dataset", "protocol", "seed"}),
        "cluster": study.cluster or "person_id",
        **method.constants(design),
    }
    fit_options = {key: value for key, value in study.options.items() if key not in method.options_after_fit}
    own = _for_episodes(study, outcome, settings, constants) if outcome else _for_claims(study, settings, constants)
    return {
        "study": name,
        **study.model_dump(),
        "predictors": study.predictor_names,
        "views": method.views,
        "outcomes": method.outcomes,
        "column_types": column_types,
        "characteristic_keys": {
            column: key
            for column, key in column_keys.items()
            if outcome and column in {*characteristics[study.dataset], "treatment", "site"}
        },
        "design": {**asdict(design), "options": fit_options},
        "method_code": code_hash(METHODS[study.method][0]),
        "learns_from": method.learns_from,
        "datasets_with_ids": [d for d in study.datasets if not has_row_number_ids(settings.datasets[d])],
        "frozen_settings": {
            **study.model_dump(exclude={"release", "predictors"}),
            "predictors": [[domain, names] for domain, names in study.domains.items()],
            **own.pop("rules"),
        },
        **own,
    }


def build_input_rules(study: Study, settings: Settings, column_types: dict[str, str]) -> dict[str, Any]:
    """Return the settings outside `study` that decide its inputs and labels, and the instruments that it names."""
    datasets = {name: settings.datasets[name] for name in study.datasets if study.outcome}
    words = re.findall(r"\w+", f"{study.outcome.event} {study.outcome.non_response}".lower()) if study.outcome else []
    named = {*column_types, *(word.rpartition("_")[0] for word in words)}
    return {
        "named_instruments": sorted(named & settings.instruments.keys()),
        "input_rules": {
            "datasets": {name: d.model_dump(include={"baseline_days", "idle_days"}) for name, d in datasets.items()},
            "instruments": {
                # As a list, since a key that is added to a mapping counts as no change.
                name: i.model_dump(exclude=UNSCORED_FIELDS)
                | {"not_assessed_codes": sorted(i.not_assessed_codes.items())}
                for name, i in settings.instruments.items()
            },
            "sources": {
                f"{name}.{short_hash(source.files)}": source.model_dump(include={"item_offset", "already_reversed"})
                for name, dataset in datasets.items()
                for source in dataset.assessments
            },
        },
    }


def _definition(*parts: object) -> str:
    """What an outcome means. The ledger keeps it, so a change to what goes in here cuts off every awaited outcome."""
    return short_hash(json.dumps(parts, sort_keys=True))


def _for_episodes(study: Study, outcome: Outcome, settings: Settings, constants: dict[str, Any]) -> dict[str, Any]:
    defaults = {"maturity_days": None, "last_review": None, "needs_follow_up": False, "uses_later_scores": False}
    timing = {**outcome.model_dump(include={"window_days", "until_day", "visit"}), "target_day": outcome.day}
    timing["ends_at_discharge"] = not (outcome.day or outcome.until_day or outcome.visit)
    if not timing["ends_at_discharge"]:
        timing["last_review"] = None
    thresholds = settings.instruments[outcome.instrument].model_dump(
        include={"higher_is", "remission", "reliable_change"}
    )
    words = set(re.findall(r"\w+", f"{outcome.event} {outcome.non_response}".lower()))
    used = {
        event: [thresholds["higher_is"], thresholds.get(NAMED_EVENTS[event] or "")]
        for event in words & NAMED_EVENTS.keys()
    }
    return {
        "rules": {"instruments": {outcome.instrument: thresholds}},
        "definition": _definition(outcome.model_dump(exclude_none=True), used, constants.get("last_review")),
        "constants": {**defaults, **constants, **timing, "instrument": outcome.instrument},
        "measured_predictors": [name for name in study.predictor_names if name in settings.instruments],
        "thresholds": thresholds,
        "first_steps": [["", "all episodes"], ["no_baseline", f"has a baseline on {outcome.instrument}"]],
        "last_steps": [],
    }


def _for_claims(study: Study, settings: Settings, constants: dict[str, Any]) -> dict[str, Any]:
    """The steps are numbered as in models/studies/claims/index_dates.sql."""
    options, sets = study.options, code_sets(settings)
    condition, target, exclusion = (options[key] for key in ("condition", "target", "exclusion"))
    steps = [["", "all people"], ["no_condition", f"has a claim for {condition}"]]
    if study.protocol == "as_published":
        steps += [["target_not_later", f"has no claim for {target} until after it"]]
        last_steps = [["not_drawn", f"has {target}, or is drawn as a control"]]
    else:
        landmark = f"the landmark, {options['landmark_days']} days later"
        steps += [
            ["short_washout", f"is covered then, and for {options['washout_days']} days before"],
            ["diagnosed_by_landmark", f"has no claim for {target} or {exclusion} by {landmark}"],
            ["not_observed_at_landmark", "is alive and still covered at the landmark"],
        ]
        last_steps = []
    codes = {
        name: {v: sorted(set(sets[name][v])) for v in ("icd9", "icd10")} for name in (condition, target, exclusion)
    }
    return {
        "rules": {"code_sets": codes},
        "definition": _definition(codes[condition], codes[target], options["landmark_days"], options["horizon_days"]),
        "constants": constants,
        "condition_codes": sets[condition],
        "first_steps": steps,
        "last_steps": last_steps,
    }
