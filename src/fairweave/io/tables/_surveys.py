"""The headers of several rows that survey services export."""

from collections.abc import Sequence

Row = tuple[str | None, ...]

QUALTRICS_LABELS = {"Start Date", "Response ID", "Duration (in seconds)"}
QUALTRICS_IDS = '{"ImportId":'
SURVEYMONKEY_COLUMNS = {"Respondent ID", "RespondentID", "respondent_id"}
SURVEYMONKEY_LABELS = {"Response", "Open-Ended Response"}


def survey_header(rows: Sequence[Row]) -> tuple[Row, int] | None:
    """Return the columns' names and the header's number of rows, if `rows` open a survey export."""
    if len(rows) < 2:
        return None
    first, second = rows[:2]
    for position, row in enumerate(rows[1:3], 1):
        if all(cell.startswith(QUALTRICS_IDS) for cell in row if cell):
            return first, position + 1
    if QUALTRICS_LABELS.intersection(second) and {"StartDate", "ResponseId"}.intersection(first):
        return first, 2
    has_choices = None in first or SURVEYMONKEY_LABELS.intersection(second)
    if first[0] in SURVEYMONKEY_COLUMNS and second[0] is None and has_choices:
        return _questions_with_choices(first, second), 2
    return None


def _questions_with_choices(questions: Row, choices: Row) -> Row:
    """Join the names. A question stands only above the first of its choices."""
    names = []
    current = None
    for question, choice in zip(questions, choices, strict=True):
        current = question or current
        is_named = choice is not None and choice not in SURVEYMONKEY_LABELS
        names.append(f"{current} - {choice}" if is_named else question)
    return tuple(names)
