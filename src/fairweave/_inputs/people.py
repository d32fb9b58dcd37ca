"""The columns that name people, and the number of people behind a set of rows.

A table may have several rows for each person. Then many rows are not yet many people, and an
address or a name repeats like a category.
"""

import re
from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np

from fairweave._inputs.columns import Texts, holds_single_values, read_texts, stored_quantity
from fairweave._inputs.groups import UNKNOWN, Groups, encode_attribute

MIN_PEOPLE = 5  # What fewer people share is neither kept in a model nor named in a report.
MIN_KEYS = 4  # A column with fewer values, such as "email" with yes and no, names nobody.
MIN_FOUND_PEOPLE = 20  # A column with fewer keys names the staff, not those whom the rows describe.
N_SAMPLED_CELLS = 100
MAX_MIXED_SHARE = 0.1  # Of the repeated names, namesakes and slips may put this many in two groups.

PERSON_WORDS = {
    *("account", "applicant", "author", "borrower", "card", "client", "contact", "cust"),
    *("customer", "doctor", "driver", "employee", "member", "owner", "participant", "passport"),
    *("patient", "person", "respondent", "student", "subject", "teacher", "user"),
    *("buyer", "candidate", "donor", "guest", "passenger", "pupil", "shopper", "subscriber"),
    *("visitor", "volunteer", "voter", "worker"),
}
KEY_SUFFIXES = {"code", "id", "key", "name", "nbr", "no", "nr", "num", "number", "uuid"}
# Whole names of columns, without the gaps between their words.
NAME_COLUMNS = {
    *("name", "firstname", "lastname", "fullname", "givenname", "familyname", "middlename"),
    *("surname", "forename", "nickname", "username", "login", "userid", "ssn", "mrn", "iban"),
    *("address", "streetaddress", "homeaddress"),
    *("apellido", "apellidos", "cognome", "nachname", "nazwisko", "sobrenome", "vorname"),
}
# Alone, these head a column of people if it holds text, but may also head a count.
PERSON_COLUMNS = PERSON_WORDS - {"account", "card", "contact", "subject"}
PHONE_WORDS = {"phone", "telephone", "tel", "mobile", "cell", "fax", "msisdn"}
PHONE_DIGITS = re.compile(r"(?:\D{0,3}\d){7,15}")
PERSONAL_TEXT = re.compile(
    r"""(?x)
      .* [^\s@] @ [^\s@]+ \. [a-z]{2,} .*                  # an e-mail address
    | \+ (?: [\s().-]{0,2} \d ){8,15}                      # an international phone number
    | \(? \d{3} \)? [\s.-]? \d{2,3} [\s.-] \d{4}           # a phone or social security number
    | 0 \d{1,4} (?: [\s/] \d{2,8} ){1,4} (?<=\d{3})        # a national phone number
    | \d{1,3} (?: \. \d{1,3} ){3}                          # an IP address
    | [a-z]{2} \d\d (?: \s? [a-z\d]{4} ){3,7} \s? \d{0,3}  # a bank account
    | (?=.*[a-f]) [\da-f]{8} [\da-f-]{16,}                 # a UUID or a hash
    """
)


def split_words(name: str) -> list[str]:
    """Return the words of a name such as "customerID" or "zip_code", in lower case."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return [word.lower() for word in words] or [""]


def names_people(name: str, column: nw.Series) -> bool:
    """Tell whether a column holds people's names, addresses or keys, by its name or its cells."""
    if not holds_single_values(column) or column.dtype.is_temporal() or column.dtype == nw.Boolean:
        return False
    words = split_words(name)
    is_text = stored_quantity(column) is None
    is_key = len(words) > 1 and words[-2] in PERSON_WORDS and words[-1] in KEY_SUFFIXES
    is_named_so = (
        is_key or "".join(words) in NAME_COLUMNS or (is_text and name.lower() in PERSON_COLUMNS)
    )
    if is_named_so and len(read_texts(column).spellings) >= MIN_KEYS:
        return True
    may_be_phone = words[-1] in PHONE_WORDS or (
        words[0] in PHONE_WORDS and words[-1] in KEY_SUFFIXES
    )
    if not (is_text or may_be_phone):
        return False
    sampled = read_texts(column.drop_nulls().head(N_SAMPLED_CELLS)).folded
    texts = [text[:200] for text in sampled if text != UNKNOWN]
    n_personal = sum(
        bool(PERSONAL_TEXT.fullmatch(text) or (may_be_phone and _is_phone(text))) for text in texts
    )
    return 2 * n_personal > len(texts)


def _is_phone(text: str) -> bool:
    return bool(PHONE_DIGITS.fullmatch(text)) and text.count(".") != 1


def person_codes(keys: Any) -> np.ndarray | None:
    """Return a code for each row's person, or None if nobody has two rows.

    `keys` is a series, an array or a list. A row without a key is a person of its own.
    """
    keys = nw.from_native(keys, series_only=True, pass_through=True)
    if isinstance(keys, nw.Series):
        keys = keys.alias("")
        if keys.drop_nulls().n_unique() == keys.count():
            return None
    else:
        keys = np.asarray(keys)
    if isinstance(keys, np.ndarray) and keys.dtype.kind in "iu":
        codes = keys
    else:
        attribute = encode_attribute(keys)
        categories, codes = Texts(attribute.labels, attribute.codes).categories()
        if UNKNOWN in categories:
            is_unknown = codes == categories.index(UNKNOWN)
            codes = np.where(is_unknown, len(categories) + np.arange(len(codes)), codes)
    distinct, codes = np.unique(codes, return_inverse=True)
    return codes if len(distinct) < len(codes) else None


def find_people(
    columns: Mapping[str, nw.Series], groups: Groups | None = None
) -> tuple[str, np.ndarray] | None:
    """Return the column that best tells people apart, and `person_codes` of it, if any repeats.

    With the rows' `groups`, full names are found under any heading.
    """
    n_keys = {
        name: column.n_unique()
        for name, column in columns.items()
        if names_people(name, column) or (groups and _holds_full_names(name, column, groups))
    }
    best = max(n_keys, key=n_keys.__getitem__, default=None)
    if best is None or n_keys[best] < MIN_FOUND_PEOPLE:
        return None
    people = person_codes(columns[best])
    return None if people is None else (best, people)


def _holds_full_names(name: str, column: nw.Series, groups: Groups) -> bool:
    """Tell whether the cells look like "Ann Lee", and each keeps to one group.

    Places and job titles look like that too, but their rows are of mixed groups.
    """
    is_text = column.dtype in (nw.String, nw.Categorical, nw.Enum, nw.Object)
    if not is_text or name in groups.columns:
        return False
    sampled = read_texts(column.drop_nulls().head(N_SAMPLED_CELLS)).spellings
    if 2 * sum(map(_is_full_name, sampled)) <= len(sampled) or not groups.can_compare:
        return False
    texts = read_texts(column)
    n_groups = count_people(texts.codes, groups.codes)
    return bool(np.count_nonzero(n_groups > 1) < MAX_MIXED_SHARE * np.sum(texts.sizes > 1))


def _is_full_name(text: str) -> bool:
    words = text.split()
    return 2 <= len(words) <= 4 and words[0][0].isupper() and words[-1][0].isupper()


def count_people(codes: np.ndarray, people: np.ndarray | None, n_codes: int = 0) -> np.ndarray:
    """Count the people who have a row with each code. Without `people`, each row is one."""
    if people is not None and len(codes):
        n_people = int(people.max()) + 1
        codes = np.unique(codes.astype(np.int64) * n_people + people) // n_people
    return np.bincount(codes, minlength=n_codes)
