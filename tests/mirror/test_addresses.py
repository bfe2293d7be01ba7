import json

from hypothesis import given, settings
from hypothesis import strategies as st

from foreclick.sites.mirror.addresses import address_of, join_query, pairs_of
from foreclick.sites.mirror.documents import HttpReply, element_from, reply_of, tree_of, writable
from foreclick.sites.mirror.rules import as_markup

quick = settings(derandomize=True, max_examples=150, deadline=None)
texts = st.text(max_size=20).map(writable)


@quick
@given(st.dictionaries(st.text("abc @&=", min_size=1), texts.filter(bool), max_size=4), st.randoms())
def test_a_query_has_one_spelling_whatever_its_order(query, chance):
    address = join_query("/a", chance.sample(list(query.items()), len(query)))
    assert address == join_query("/a", query.items()) == address_of(address)
    assert dict(pairs_of(address)) == query


@quick
@given(st.text("<>\"'&`\\ab=/${}", min_size=1))
def test_a_value_is_text_in_an_element_and_in_an_attribute(value):
    element = element_from(as_markup('<p title="${{a}}">${{a}}</p>', {"a": value}))
    assert (element.text, element.get("title"), len(element)) == (value, value, 0)


@quick
@given(
    st.recursive(
        st.none() | st.integers() | texts, lambda e: st.lists(e) | st.dictionaries(texts, e), max_leaves=8
    )
)
def test_json_survives_being_a_tree(data):
    reply = HttpReply(200, "application/json", json.dumps(data).encode())
    assert json.loads(reply_of(tree_of(reply), reply).body) == data
