"""What the report says about each method. A method's module is named after it, and sets `STORY`."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, ClassVar

from caseness.report.blocks import Block
from caseness.report.words import named

if TYPE_CHECKING:
    from caseness.report.study import Sample, Study

COMPLETE = "is_complete=true"  # the outcomes since a release that are not a biased few
Parts = dict[str, Callable[[], Iterator[Block | None]]]


class Story:
    paper: ClassVar[str] = ""
    comparator: ClassVar[str] = "a regression on the baseline score alone"
    unit: ClassVar[str] = "episodes"
    characteristics_table: ClassVar[str] = "baselines"
    # For the TRIPOD+AI table:
    model_building: ClassVar[str] = ""
    predictor_handling: ClassVar[str] = ""
    missing_data: ClassVar[str] = ""
    output: ClassVar[str] = "A probability."

    def __init__(self, study: Study) -> None:
        self.study = study

    @property
    def name(self) -> str:
        """A short name for the event."""
        event = self.study.outcome.get("event", "")
        return event.replace("_", " ") if event in ("response", "remission", "reliable_improvement") else "the event"

    @property
    def outcomes(self) -> dict[str, str]:
        """With their short names. The first is the one to lead with."""
        return {"event": self.name}

    def question(self) -> str:
        return f"From what is known at the start, who will have {self.event()}?"

    def findings(self) -> Iterator[str]:
        """Sentences of the method's own, to follow the common answer."""
        yield from ()

    def parts(self) -> Parts:
        """The paper's own figures, by title."""
        return {}

    def lead(self, overall: Sample) -> Sample:
        """The figures that flatter least."""
        complete = overall._replace(subgroup=COMPLETE)
        return complete if complete in self.study.sizes else overall

    def describe(self, sample: Sample) -> str:
        """Who is in a sample that `lead` gave, if not everyone."""
        return "in weeks whose outcomes are nearly all in" if sample.subgroup == COMPLETE else ""

    def characteristics(self) -> list[str]:
        study = self.study
        usual = [study.outcome.get("instrument", ""), "age", "sex", "treatment"]
        return [*usual, *study.settings["subgroups"], *study.predictors]

    def predictors(self) -> list[str]:
        return self.study.predictors

    def event(self) -> str:
        """The outcome in words, with its time."""
        return f"{self.condition(self.study.outcome['event'])} {self.when()}"

    def condition(self, condition: str) -> str:
        instrument = self.study.outcome["instrument"]
        name, scale = named(instrument), self.study.tables.instruments.get(instrument)
        if condition == "response":
            return f"a response ({name} better by half or more)"
        if scale and condition == "remission":
            return f"remission ({name} of {scale.remission:g} or {'less' if scale.higher_is == 'worse' else 'more'})"
        if scale and condition == "reliable_improvement":
            return f"reliable improvement ({name} better by {scale.reliable_change:g} or more)"
        return f"a result on {name} that meets `{condition}`"

    def when(self) -> str:
        outcome = self.study.outcome
        if outcome["day"] is not None:
            return f"at day {outcome['day']}"
        if outcome["until_day"] is not None:
            return f"at their last score by day {outcome['until_day']}"
        return f"at the visit `{outcome['visit']}`" if outcome["visit"] else "at their last score"
