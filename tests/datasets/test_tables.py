from fairweave.datasets import make_biased_table


def test_the_table_is_seeded_and_biased():
    table = make_biased_table(500, random_state=1)
    assert table.equals(make_biased_table(500, random_state=1))
    assert not table.equals(make_biased_table(500, random_state=2))
    women, men = table.filter(gender="woman"), table.filter(gender="man")
    assert women["income"].mean() < men["income"].mean() - 10_000
    assert abs(women["age"].mean() - men["age"].mean()) < 4
    assert table["visits"].has_nulls()
