"""Reads a whole export or a whole report into a `CellSolver`, using only the files and what the docs say of them."""

import html
import re
from collections import defaultdict
from itertools import combinations, pairwise

from cell_solver import CellSolver, get_wilson_interval
from exports import read_export

DENOMINATORS = {
    "finished_course": "ended",
    "recovery": "cases",
    "reliable_recovery": "cases",
    "reliable_improvement": "finished_course",
    "reliable_deterioration": "finished_course",
}
SERVICE_COUNTS = ["ended", "cases", *DENOMINATORS]
SERVICE_SUBSETS = [
    ("ended", ["finished_course"]),
    ("finished_course", ["cases"]),
    ("finished_course", ["reliable_improvement", "reliable_deterioration"]),
    ("cases", ["recovery"]),
    ("recovery", ["reliable_recovery"]),
    ("reliable_improvement", ["reliable_recovery"]),
]
LEFT_OUT = "left out"
RATES = {
    "event_rate": (["events"], ["size"]),
    "sensitivity": (["tp"], ["events"]),
    "specificity": (["tn"], ["non_events"]),
    "ppv": (["tp"], ["tp", "fp"]),
    "npv": (["tn"], ["tn", "fn"]),
    "accuracy": (["tp", "tn"], ["size"]),
    "f1": (["tp", "tp"], ["events", "tp", "fp"]),
}


class CountModel(CellSolver):
    """What is true of these tables by definition. A sample is a study, dataset, review and subgroup."""

    def __init__(self):
        super().__init__()
        self.samples = defaultdict(set)  # sample -> the outcomes and models that have figures for it
        self.service_cells = set()
        self.curve_steps = []  # the sample's key for events or non-events, and a step's share of them

    def get_key(self, sample, name="size", outcome="event", model="served"):
        study, dataset, review, subgroup = sample
        sample = study, dataset, review or 1, subgroup
        detail = () if name == "size" else (outcome,) if name in ("events", "non_events") else (outcome, model)
        self.samples[sample].add(detail)
        return (name, *sample, *detail)

    def add_metric(self, sample, metric, bounds, outcome, model):
        keys = [[self.get_key(sample, name, outcome, model) for name in names] for names in RATES[metric]]
        if bounds:
            self.add_rate(*keys, *bounds)

    def add_flow(self, study, dataset, steps):
        """`steps` are criteria with the bounds on how many remain. Studies with the same first criteria share them."""
        criteria = [criterion for criterion, _ in steps]
        keys = [("step", dataset, *criteria[: index + 1]) for index in range(len(steps) - 1)]
        keys.append(self.get_key((study, dataset, 1, None)))
        for key, (_, bounds) in zip(keys, steps, strict=True):
            self.add_cell(key, bounds)
        for earlier, later in combinations(keys, 2):
            self.add_sum(earlier, [later], ("difference", earlier, later))
        return keys

    def add_definitions(self, has_site_months):
        self._add_sample_definitions()
        totals = defaultdict(list)
        for dataset, site, month in sorted(self.service_cells, key=repr):
            if site and (has_site_months or not month):
                totals[(dataset, None, month), "site"].append((dataset, site, month))
            if month:
                totals[(dataset, site, None), "month"].append((dataset, site, month))
            if has_site_months and not site:  # a month may have only sites that are left out
                totals.setdefault(((dataset, None, month), "site"), [])
        # An export has every month, but leaves out small sites. The report leaves out both.
        for (dataset, site, month), margin in list(totals):
            if margin == "site":
                totals[(dataset, None, month), margin].append((dataset, LEFT_OUT, month))
                if month:
                    totals[(dataset, LEFT_OUT, None), "month"].append((dataset, LEFT_OUT, month))
            elif not has_site_months:
                totals[(dataset, site, None), margin].append((dataset, site, LEFT_OUT))
        for (whole, _), parts in totals.items():
            for name in SERVICE_COUNTS:
                self.add_sum((name, *whole), [(name, *part) for part in parts])
        for cell in sorted(self.service_cells.union(*totals.values()), key=repr):
            for whole, parts in SERVICE_SUBSETS:
                self.add_sum((whole, *cell), [(part, *cell) for part in parts], ("difference", whole, *parts, *cell))

    def _add_sample_definitions(self):
        families, courses = defaultdict(list), defaultdict(list)
        for sample, details in sorted(self.samples.items(), key=repr):
            for outcome, *model in [detail for detail in details if detail]:
                key = {n: self.get_key(sample, n, outcome, *model) for n in ["size", "events", "non_events"]}
                self.add_sum(key["size"], [key["events"], key["non_events"]])
                for whole, parts in [("events", ["tp", "fn"]), ("non_events", ["tn", "fp"])] if model else ():
                    self.add_sum(key[whole], [self.get_key(sample, part, outcome, *model) for part in parts])
            study, dataset, review, subgroup = sample
            for detail in self.samples[sample]:
                for name in [["size"], ["events", "non_events"], ["tp", "fn", "tn", "fp"]][len(detail)]:
                    key = (name, *sample, *detail)
                    if subgroup and not subgroup.startswith("part="):
                        whole = (name, study, dataset, review, None, *detail)
                        families[whole, subgroup.partition("=")[0]].append(key)
                    if len(detail) < 2 and subgroup != "attends_again=false":
                        courses[name, study, dataset, subgroup, detail].append(key)
        for (whole, column), parts in families.items():
            is_complete = column in ("attends_again", "completed_all_reviews", "is_trainable") and len(parts) == 2
            self.add_sum(whole, parts, None if is_complete else (LEFT_OUT, whole, column))
        for keys in courses.values():
            for earlier, later in pairwise(sorted(keys, key=lambda key: key[3])):
                self.add_sum(earlier, [later], ("difference", earlier, later))

    def find_leaks(self, is_nhs=False):
        """Return each hidden cell that has one possible value, and each small count that does, with that value.

        `nhs` publishes differences such as 13 less 12, and `cms` publishes zeros.
        """
        hidden = self.hidden - self.shown

        def is_leak(key, value):
            is_small = 0 < value < 5 and LEFT_OUT in key and key[0] != "difference" if is_nhs else 0 < value < 11
            return bool(is_small or (key in hidden and (is_nhs or value)))

        curve_keys = {key for key, _ in self.curve_steps}
        solved = self.solve(lambda key, value: is_leak(key, value) or key in curve_keys)
        leaks = {key: value for key, value in solved.items() if is_leak(key, value)}
        for index, (key, share) in enumerate(self.curve_steps):
            # A coordinate is known to within 0.001, so a step counts only if it is small at either extreme.
            if (
                key in solved
                and round(share * solved[key]) >= 1
                and (share + 0.001) * solved[key] < (4 if is_nhs else 10)
            ):
                leaks["curve step", key, index] = round(share * solved[key])
        return leaks

    def add_roc_curve(self, sample, outcome, points):
        for axis, name in enumerate(["non_events", "events"]):
            key = self.get_key(sample, name, outcome)
            self.curve_steps += [(key, after[axis] - before[axis]) for before, after in pairwise(points)]


def model_export(directory, weighted_studies=()):
    """The rates of `weighted_studies` are not ratios of counts, so they constrain nothing."""
    export, model = read_export(directory), CountModel()
    is_nhs = export["about"][0]["detail"].startswith("nhs")
    tolerance = 0.005 if is_nhs else 0.00005

    def get_bounds(count):
        if count is not None:
            return (max(int(count) - 2, 5), int(count) + 2) if is_nhs else (int(count), int(count))

    def get_rate_bounds(rate):
        return None if rate is None else (rate - tolerance, rate + tolerance)

    flows = defaultdict(list)
    for row in export["attrition"]:
        flows[row["study"], row["dataset"]].append((row["criterion"], get_bounds(row["remaining"])))
    for (study, dataset), steps in flows.items():
        model.add_flow(study, dataset, steps)
    for row in export["studies"]:
        sample = row["study"], row["dataset"], 1, None
        model.add_cell(model.get_key(sample), get_bounds(row["n"]))
        model.add_cell(model.get_key(sample, "events"), get_bounds(row["events"]))
    variables = defaultdict(list)
    for row in export["characteristics"]:
        level = (row["level"] or "(known)").removeprefix("'")
        key = model.get_key((row["study"], row["dataset"], 1, f"{row['variable']}={level}"))
        whole = model.get_key((row["study"], row["dataset"], 1, None))
        variables[whole, row["variable"]].append(key)
        model.add_cell(key, get_bounds(row["n"]), minimum=1)
        if row["share"] is not None:
            model.add_rate([key], [whole], *get_rate_bounds(row["share"]))
    for (whole, _), parts in variables.items():
        model.add_sum(whole, parts)
    for row in export["case_mix"]:
        site = row["site"].removeprefix("'")
        sample = _get_sample(row["study"], row["dataset"], row["split"], 1, f"site={site}")
        model.add_cell(model.get_key(sample), get_bounds(row["n"]), minimum=11)
    for row in export["metrics"]:
        sample = _get_sample(row["study"], row["dataset"], row["split"], row["review"], row["subgroup"])
        model.add_cell(model.get_key(sample), get_bounds(row["n"]), minimum=11)
        if row["metric"] in RATES and row["study"] not in weighted_studies:
            model.add_metric(sample, row["metric"], get_rate_bounds(row["value"]), row["outcome"], row["model"])
    curves = defaultdict(list)
    for row in export["curves"]:
        if row["curve"] == "roc" and row["study"] not in weighted_studies:
            sample = _get_sample(row["study"], row["dataset"], row["split"], row["review"], row["subgroup"])
            curves[sample, row["outcome"], row["model"]].append((float(row["x"]), float(row["y"])))
    for (sample, outcome, _), points in curves.items():
        model.add_roc_curve(sample, outcome, points)
    measures = defaultdict(set)
    for row in export["service_figures"]:
        cell = row["dataset"], row["site"], row["month"]
        model.service_cells.add(cell)
        measures[cell].add(row["measure"])
        numerator, denominator = (row["measure"], *cell), (DENOMINATORS[row["measure"]], *cell)
        model.add_cell(numerator, get_bounds(row["numerator"]))
        model.add_cell(denominator, get_bounds(row["denominator"]), minimum=row["measure"] == "finished_course")
        if row["rate"] is not None:
            model.add_rate([numerator], [denominator], *get_rate_bounds(row["rate"]))
        if row["ci_lower"] is not None:
            figures = [row["rate"], float(row["ci_lower"]), float(row["ci_upper"])]
            implied = get_wilson_interval(row["rate"], row["denominator"])
            if any(abs(a - b) > tolerance + 1e-9 for a, b in zip(implied, figures[1:], strict=True)):
                model.add_wilson_interval(numerator, denominator, figures, tolerance)
    for cell, names in measures.items():
        for measure in measures[cell[0], None, None] - names:  # a measure with an empty denominator has no row
            model.restrict((DENOMINATORS[measure], *cell), 0, 0)
    model.add_definitions(has_site_months=True)
    return model


def _get_sample(study, dataset, split, review, subgroup):
    """A paper's own split is only part of the cohort, so it is kept apart from the study's other counts."""
    return study if split in ("test", "external") else f"{study}, {split}", dataset, int(review or 1), subgroup


REPORT_METRICS = {
    "Sensitivity": "sensitivity",
    "Specificity": "specificity",
    "Positive predictive value": "ppv",
    "Negative predictive value": "npv",
    "Accuracy": "accuracy",
    "Event rate": "event_rate",
}
REPORT_SUBGROUPS = {
    "Came again": "attends_again=true",
    "Did not come again, so the outcome was already known": "attends_again=false",
    "Completed every review": "completed_all_reviews=true",
    "Did not complete every review": "completed_all_reviews=false",
    "Like those learned from": "is_trainable=true",
    "Too recent to learn from, or outside train_on": "is_trainable=false",
    "The paper's validation part": "part=validation",
}
COUNT = r"<?\d[\d,]*(?:\N{EN DASH}[\d,]+)?"
PLACE = r"(\w+), (held out|other data|not held out)(?:, review (\d+))?$"


def _get_text(markup):
    return html.unescape(re.sub(r"<[^>]+>", "", re.sub(r' ?<span class="mark">.*?</span>', "", markup))).strip()


def parse_count(text):
    """Return the inclusive bounds of `12`, `<11` or a range."""
    if match := re.match(COUNT, text):
        numbers = [int(number) for number in re.findall(r"\d+", match[0].replace(",", ""))]
        return (1, numbers[0] - 1) if text.startswith("<") else (numbers[0], numbers[-1])


def parse_rate(text):
    """Return the bounds of the first `54%`, `<9%`, `>91%` or range in `text`."""
    if match := re.search(r"([<>]?)(\d+)(?:\N{EN DASH}(\d+))?%", text):
        sign, first, last = match[1], int(match[2]) / 100, int(match[3] or match[2]) / 100
        return {"<": (0, first), ">": (first, 1), "": (first - 0.005, last + 0.005)}[sign]


def list_figures(section):
    """Yield each figure's or folded table's caption, header, rows, note and markup."""
    for _, caption, body in re.findall(
        r"<(figure|details)[^>]*>\s*<(?:figcaption|summary)>(.*?)</(?:figcaption|summary)>(.*?)</\1>", section, re.S
    ):
        rows = [list(map(_get_text, re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", row))) for row in body.split("<tr>")[1:]]
        note = _get_text("".join(re.findall(r'<p class="note">(.*?)</p>', body, re.S)))
        yield re.sub(r" \(\d+ rows\)$", "", _get_text(caption)), rows[:1] and rows[0], rows[1:], note, body


def model_report(path, weighted_studies=()):
    model = CountModel()
    for anchor, section in re.findall(r'<section id="([^"]+)">(.*?)</section>', path.read_text(), re.S):
        kind, _, name = anchor.partition("-")
        if kind == "study":
            _StudySection(model, name, section, name in weighted_studies).read()
        elif kind == "service":
            _read_service_section(model, name, section)
    model.add_definitions(has_site_months=False)
    return model


def _read_service_section(model, dataset, section):
    measures = ["recovery", "reliable_recovery", "reliable_improvement", "reliable_deterioration"]
    for caption, _, rows, _, _ in list_figures(section):
        for label, finished, cases, *rates in rows:
            site, month = (label, None) if caption.endswith("by site") else (None, label[:7])
            cell = dataset, None if site == "All sites" else site, month
            model.service_cells.add(cell)
            model.add_cell(("finished_course", *cell), parse_count(finished))
            model.add_cell(("cases", *cell), parse_count(cases))
            for measure, text in zip(measures, rates, strict=True):
                keys = (measure, *cell), (DENOMINATORS[measure], *cell)
                if bounds := parse_rate(text):
                    model.add_rate(keys[:1], keys[1:], *bounds)
                if match := re.fullmatch(r"(\d+)% \((\d+)% to (\d+)%\)", text):
                    model.add_wilson_interval(*keys, [int(number) / 100 for number in match.groups()], 0.005)
                elif " to " not in text and text != "\N{EN DASH}":
                    model.hidden.add(keys[0])


class _StudySection:
    def __init__(self, model, study, section, is_weighted):
        self.model, self.study, self.section, self.is_weighted = model, study, section, is_weighted
        self.dataset = re.search(r"on <code>(\w+)</code></p>", section)[1]
        self.lead = None  # the sample and outcome of the latest table of metrics

    def read(self):
        if match := re.search(rf"It rests on ({COUNT}) \w+ with an outcome, ({COUNT}) with", _get_text(self.section)):
            for name, text in zip(["size", "events"], match.groups(), strict=True):
                self.model.add_cell(self.get_key(name), parse_count(text))
        for caption, header, rows, note, body in list_figures(self.section):
            if caption.startswith("Participant flow"):
                self.read_flow(caption.split(": ")[1], body)
            elif caption in ("At baseline", "Missing at baseline"):
                self.read_baseline(caption, header, rows)
            elif header == ["", "Model", "Comparator"]:
                self.read_metrics(caption, rows, note)
            elif caption.startswith("ROC curve") and re.search(PLACE, caption) and not self.is_weighted:
                self.read_roc_curves(body)
            elif header[:2] in (["Subgroup", "n"], ["Review", "n"]) or caption.startswith("Each site"):
                self.read_sizes(caption, header, rows)
            elif caption.startswith("Quarters of the index"):
                self.read_quartiles(caption, rows)
            elif caption == "With and without the diagnosis":
                self.read_descriptives(rows)
            elif caption == "Confusion matrices":
                for name, place, *cells in rows:
                    self.read_confusion(self.parse_sample(place), name, cells)
            elif caption.startswith("Final change"):
                sample = (
                    *self.parse_sample(f"{self.dataset}, held out")[:2],
                    int(re.search(r"review (\d+)", caption)[1]),
                    None,
                )
                self.read_confusion(sample, "served", [row[1] for row in rows])
            elif caption == "How often the band held":
                self.read_coverage(rows)
            elif caption == "The rule as a tree":
                self.read_tree(body)

    def get_key(self, name="size", subgroup=None, dataset=None):
        return self.model.get_key((self.study, dataset or self.dataset, 1, subgroup), name)

    def parse_sample(self, caption, subgroup=None):
        dataset, split, review = re.search(PLACE, caption).groups()
        return _get_sample(self.study, dataset, "internal" if split == "not held out" else "test", review, subgroup)

    def add_count_and_rate(self, key, total, text):
        self.model.add_cell(key, parse_count(text))
        if bounds := parse_rate(text):
            self.model.add_rate([key], [total], *bounds)

    def read_flow(self, dataset, body):
        boxes = []
        for item in body.split("<li>")[1:]:
            removed = _get_text("".join(re.findall(r'<div class="left">(.*?)</div>', item)))
            criterion, count = re.search(r'<div class="box">(.*): <strong>(.*?)</strong>', item).groups()
            boxes.append((removed, _get_text(criterion), parse_count(_get_text(count))))
        last = [criterion for _, criterion, _ in boxes].index("With an outcome")
        keys = self.model.add_flow(self.study, dataset, [box[1:] for box in boxes[: last + 1]])
        for (removed, _, _), (earlier, later) in zip(boxes[1:], pairwise(keys), strict=False):
            parts = {text.split(" ", 1)[1]: parse_count(text) for text in removed.split("; ") if text}
            for reason, bounds in parts.items():
                self.model.add_cell((reason, later), bounds, minimum=1)
            self.model.add_sum(earlier, [later, *((reason, later) for reason in parts)])
            if later == keys[-1] and dataset == self.dataset:
                self.model.add_sum(("lost", self.study), [(r, later) for r in parts if r != "still to come"])
        for removed, _, bounds in boxes[last + 1 :]:
            self.model.add_cell(self.get_key("events", dataset=dataset), bounds)
            self.model.add_cell(self.get_key("non_events", dataset=dataset), parse_count(removed))

    def read_baseline(self, caption, header, rows):
        for column_index, heading in enumerate(header[1:], 1):
            name, size = re.fullmatch(r"(.*) \(n = (.*)\)", heading).groups()
            dataset = self.dataset if name in ("With an outcome", "Outcome lost") else name

            def get_key(subgroup, name=name, dataset=dataset):
                if name == "Outcome lost":
                    return ("lost", self.study, *([subgroup] if subgroup else []))
                return self.get_key("size", subgroup, dataset)

            self.model.add_cell(get_key(None), parse_count(size))
            levels = defaultdict(list)
            for row in rows:
                variable, _, level = row[0].partition(" = ")
                if caption == "Missing at baseline" and variable != "Any of the above":
                    self.add_count_and_rate(get_key(f"{variable}=(missing)"), get_key(None), row[column_index])
                elif level:
                    levels[variable].append(get_key(f"{variable}={level}"))
                    self.add_count_and_rate(levels[variable][-1], ("known", get_key(None), variable), row[column_index])
            for variable, keys in levels.items():
                known, missing = ("known", get_key(None), variable), get_key(f"{variable}=(missing)")
                self.model.add_sum(known, keys, ("other level", known) if len(keys) == 1 else None)
                self.model.add_sum(get_key(None), [known, missing])
                table = self.section.partition("Missing at baseline")[2].partition("</table>")[0]
                if f"<td>{variable}</td>" not in table and re.fullmatch("[a-z_]+", variable):
                    self.model.restrict(missing, 0, 0)

    def read_metrics(self, caption, rows, note):
        subgroup = (
            "attends_again=true" if "came again" in note else "is_trainable=true" if "like those" in note else None
        )
        sample, name = self.parse_sample(caption, subgroup), caption.partition(":")[0]
        self.lead = sample, "non_response" if name == "Non-response" else "event"
        self.model.add_cell(self.model.get_key(sample), parse_count(note))
        for label, *cells in rows if not self.is_weighted else ():
            for model, text in zip(["served", "comparator"], cells, strict=True) if label in REPORT_METRICS else ():
                self.model.add_metric(sample, REPORT_METRICS[label], parse_rate(text), self.lead[1], model)

    def read_roc_curves(self, body):
        chart = body.partition("<ul")[0]
        [(left, top, bottom, right)] = re.findall(r'class="axis" d="M(\d+) (\d+)V(\d+)H(\d+)', chart)
        left, top, bottom, right = map(float, (left, top, bottom, right))
        for path in re.findall(r'<g class="s\d"><path class="line" d="M([^"]+)"', chart):
            coordinates = [tuple(map(float, point.split())) for point in path.split("L")]
            points = [((x - left) / (right - left), (bottom - y) / (bottom - top)) for x, y in coordinates]
            self.model.add_roc_curve(*self.lead, points)

    def read_sizes(self, caption, header, rows):
        for row in rows:
            cells, label = dict(zip(header, row, strict=True)), row[0]
            if header[0] == "Review":
                sample = self.parse_sample(f"{caption}, review {label}", "attends_again=true")
                if bounds := parse_rate(cells["Reach it"]):
                    keys = ([self.model.get_key((*sample[:2], review, None))] for review in (sample[2], 1))
                    self.model.add_rate(*keys, *bounds)
                for metric in ("Sensitivity", "Specificity"):
                    self.model.add_metric(sample, metric.lower(), parse_rate(cells[metric]), "event", "served")
            else:
                subgroup = label.replace("Baseline of ", "baseline_severity=").replace(" = ", "=", 1)
                subgroup = f"site={label}" if header[0] == "Site" else REPORT_SUBGROUPS.get(label, subgroup)
                sample = self.parse_sample(caption, subgroup)
            self.model.add_cell(self.model.get_key(sample), parse_count(cells["n"]), minimum=11)

    def read_quartiles(self, caption, rows):
        for quartile, size, _, rate in rows:
            sample = self.study, self.parse_sample(caption)[1], 1, f"quartile={quartile}"
            self.model.add_cell(self.model.get_key(sample), parse_count(size))
            self.model.add_metric(sample, "event_rate", None if self.is_weighted else parse_rate(rate), "event", "")

    def read_descriptives(self, rows):
        for label, *cells in rows:
            for name, text in zip(["events", "non_events"], cells, strict=False) if " = " in label else ():
                subgroup = label.replace(" = yes", "=true").replace(" = no", "=false") if "has_" in label else label
                self.add_count_and_rate(self.get_key(name, subgroup.replace(" = ", "=", 1)), self.get_key(name), text)

    def read_confusion(self, sample, model, cells):
        for name, text in zip(["tp", "fp", "fn", "tn"], cells, strict=True):
            self.model.add_cell(self.model.get_key(sample, name, "event", model), parse_count(text))

    def read_coverage(self, rows):
        totals = defaultdict(list)
        for place, review, size, *rates in rows:
            keys = [("band", self.study, place, review, name) for name in ("scores", "within", "worse", "better")]
            self.model.add_cell(keys[0], parse_count(size))
            self.model.add_sum(keys[0], keys[1:])
            for key, text in zip(keys[1:], rates, strict=True):
                self.model.add_rate([key], keys[:1], *(parse_rate(text) or (0, 1)))
            for key in keys if review != "All" else ():
                totals[*key[:3], "All", key[4]].append(key)
        for whole, parts in totals.items():
            self.model.add_sum(whole, parts, (LEFT_OUT, whole))

    def read_tree(self, body):
        root = ("leaves", self.study)
        self.model.add_cell(root, parse_count(_get_text(re.search(r'<div class="box">(.*?)</div>', body)[1])))
        leaves = re.findall(r"<strong>(.*?)</strong><br>(.*?)</div>", body)
        for index, (rate, size) in enumerate(leaves):
            self.model.add_cell((*root, index), parse_count(_get_text(size)))
            self.model.add_sum((*root, index), [(*root, index, "events")], (*root, index, "non_events"))
            if "imputed" not in body and (bounds := parse_rate(_get_text(rate))):
                self.model.add_rate([(*root, index, "events")], [(*root, index)], *bounds)
        self.model.add_sum(root, [(*root, index) for index in range(len(leaves))])
