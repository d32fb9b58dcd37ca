"""Tell from two columns' names that they hold two kinds of id, such as users and items."""

import re
from collections.abc import Sequence

from fairweave.errors import InputError, Option

DISTINCT_IDS = (
    "Give users and items distinct ids, such as u3 and i3, and list both with their groups"
)

_PERSON = "person"
_PEOPLE = """
    actor applicant author buyer client customer cust employee investor learner listener member
    owner patient people person player reader reviewer seeker student subscriber uid user usr
    viewer visitor voter worker
"""
_THINGS = """
    ad advert album anime app article artist asin beer book brand business category channel class
    club community company content course disease doc document drug employer event film game gene
    genre group hashtag hotel iid isbn item job joke listing location merchant movie news offer
    order organization page paper place playlist podcast poi post posting product project question
    recipe repo restaurant school service shop show site sku song store story tag team thread title
    topic track tweet url vacancy venue video website
"""
_DESCRIPTIONS = ("brand", "category", "class", "genre", "group", "tag", "title", "topic", "url")
_SHOWN = {"candidate", "friend", "rec", "recommendation", "recommended", "suggested", "suggestion"}
_KIND_OF_WORD = dict.fromkeys(_PEOPLE.split(), _PERSON) | {word: word for word in _THINGS.split()}

# Words for a node's part in a pair, which say nothing of its kind: friend, followee, mentor.
_ROLE = re.compile(
    r".{0,2}|.*(er|ee|or|our|ed|ing|ent|ant|mate|friend)"
    r"|account|alter|buddy|candidate|child|colleague|connection|contact|dest|destination|dst|ego"
    r"|follow|follows|from|link|match|nbr|node|pair|profile|rec|recommendation|referral|relative"
    r"|source|spouse|src|suggestion|target|tgt|trust"
)


def are_two_kinds(first: str, second: str) -> bool:
    """Say whether two columns are named for different kinds of thing.

    Examples
    --------
    >>> are_two_kinds("userId", "movieId"), are_two_kinds("user_id", "friend_id")
    (True, False)
    """
    kinds = {_kind(first), _kind(second)}
    if kinds == {_PERSON, None}:
        return _is_id_of_a_thing(second if _kind(first) else first)
    return None not in kinds and len(kinds) == 2


def user_column(names: Sequence[str]) -> str | None:
    """Return the first column that is named for people.

    Examples
    --------
    >>> user_column(["day", "movieId", "userId"])
    'userId'
    """
    return next((name for name in names if _kind(name) == _PERSON), None)


def is_shown_to(target: str, source: str) -> bool:
    """Say whether the first column is named for what a list shows, and the second for its owner.

    Examples
    --------
    >>> is_shown_to("candidate_id", "user_id"), is_shown_to("user_id", "friend_id")
    (True, False)
    """
    return (
        not _SHOWN.isdisjoint(_words(target))
        and _SHOWN.isdisjoint(_words(source))
        and _kind(source) == _PERSON
    )


def item_columns(names: Sequence[str]) -> list[str]:
    """Return the columns that may hold the items: those named so, or else those named for things.

    One that describes an item, such as its genre, counts only if there is no other.

    Examples
    --------
    >>> item_columns(["order_id", "product_id", "day"]), item_columns(["event_id", "item_id"])
    (['order_id', 'product_id'], ['item_id'])
    """
    things = [name for name in names if are_two_kinds(_PERSON, name)]
    items = [name for name in things if _words(name) in (["item"], ["item", "id"])]
    return items or [name for name in things if _kind(name) not in _DESCRIPTIONS] or things


def two_kinds_error(first: str, second: str, n_shared: int, *override: str | Option) -> InputError:
    """Return the error for columns that share ids. `override` says how to go on all the same."""
    return InputError(
        f"{first!r} and {second!r} name two kinds of id, and {n_shared:,} of the ids occur in "
        f"both, so each would merge two nodes into one. {DISTINCT_IDS} in the node table. "
        "If an id is the same node in both, ",
        *override,
        ".",
    )


def _words(name: str) -> list[str]:
    """Split a name such as "movieId", "MOVIE_ID" or "movieid" into ["movie", "id"]."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z]{2})id\b", " id", spaced))


def _kind(name: str) -> str | None:
    """Return the kind of the last known noun, so that "item_owner" is a person."""
    singulars = (form for word in reversed(_words(name)) for form in (word, word.removesuffix("s")))
    return next((_KIND_OF_WORD[word] for word in singulars if word in _KIND_OF_WORD), None)


def _is_id_of_a_thing(name: str) -> bool:
    """Say whether a name is like "widget_id", and unlike "mentor_id"."""
    words = _words(name)
    nouns = words[:-1]
    return bool(nouns) and words[-1] == "id" and not any(map(_ROLE.fullmatch, nouns))
