import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.text.names.joining import RULES, TypedName, default_rules, join_names


def names_of(*mentions, rules=None):
    """Each mention is `NAME/TYPE`. Return the name of each one's entity."""
    typed = [TypedName(*mention.split("/")) for mention in mentions]
    entities = join_names(typed, rules or default_rules(["person", "place"]))
    return [entities[mention.name].name for mention in typed]


def test_a_surname_joins_its_person_and_a_places_last_word_does_not():
    names = names_of("Curie/person", "Marie Curie/person", "Africa/place", "South Africa/place")
    assert names == ["Marie Curie", "Marie Curie", "Africa", "South Africa"]


def test_a_surname_that_two_people_share_joins_neither():
    assert names_of("Marie Curie/person", "Pierre Curie/person", "Curie/person")[2] == "Curie"


def test_a_name_of_another_type_is_not_joined():
    assert names_of("Jack London/person", "London/place") == ["Jack London", "London"]


def test_initials_join_whatever_their_periods():
    names = names_of("U.S./place", "US/place", "the United States/place")
    assert names == ["the United States"] * 3


@pytest.mark.parametrize(
    ("rule", "short", "full"),
    [
        ("first words", "Bayern", "Bayern Munich"),
        ("first words", "清华", "清华大学"),
        ("first and last word", "John Kennedy", "John Fitzgerald Kennedy"),
        ("initials", "OSCE", "Organization for Security and Cooperation in Europe"),
        ("singular", "Democrat", "Democrats"),
    ],
)
def test_a_rule_joins_only_where_it_holds(rule, short, full):
    mentions = f"{short}/group", f"{full}/group"
    assert names_of(*mentions, rules={"group": [rule]}) == [full, full]
    assert names_of(*mentions, rules={"other": [rule]}) == [short, full]


def test_the_fullest_name_wins_over_the_commonest():
    assert names_of("王小明/person", "小明/person", "小明/person") == ["王小明"] * 3


def test_different_numbers_stay_apart():
    assert names_of("$1.5/place", "$15/place", "€15/place") == ["$1.5", "$15", "€15"]


def test_an_entity_has_its_mentions_commonest_type():
    mentions = [TypedName("Cologne", kind) for kind in ("team", "place", None, "place")]
    assert join_names(mentions, {})["Cologne"].type == "place"


@given(st.lists(st.lists(st.sampled_from([*"Aa.s好", "Bb", " ", "the "]), min_size=1).map("".join)))
def test_every_name_has_an_entity_that_is_named_by_one_of_its_own_mentions(names):
    entities = join_names([TypedName(name, None) for name in names], {"": RULES})
    assert entities.keys() == set(names)
    assert all(entities[entity.name] == entity for entity in entities.values())
