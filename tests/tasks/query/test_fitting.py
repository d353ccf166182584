from localcal.tasks.query.boolean import Block, Boolean, Finder
from localcal.tasks.query.fitting import Fitter
from localcal.tasks.query.terms import Term

KNOWN, OTHERS = range(10), range(100, 200)


def fitted(holders, concepts, leads=None, own=(), title_words=()):
    """`holders` has the records with each phrase. The result has each kept concept's phrases."""

    def search(query):
        return {one for phrase, ids in holders.items() if f'"{phrase}"' in query for one in ids}

    blocks = tuple(Block(terms[0], tuple(map(Term, terms)), tuple(map(Term, own))) for terms in concepts)
    offered = [{Term(text): set(ids) for text, ids in (leads or {}).items()}] * len(blocks)
    spare = {Term(word): set(holders[word]) for word in title_words}
    query = Fitter(Finder(search), set(KNOWN), set(OTHERS)).fit(Boolean(blocks), offered, spare, 0.95)
    return [[term.phrase for term in block.terms] for block in query.blocks]


def test_a_phrase_is_widened_to_its_word_that_finds_the_missed_studies():
    holders = {"calm music": range(3), "music": [*KNOWN, 100], "calm": [0, 1, 2, 3, *OTHERS]}
    assert fitted(holders, [["calm music"]]) == [["music"]]


def test_a_word_from_missed_titles_is_added_if_it_carries_to_other_studies():
    holders = {"music": [*KNOWN, *OTHERS], "anxiety": range(6), "fear": range(6, 10)}
    assert fitted(holders, [["music"], ["anxiety"]], {"fear": [6, 7]}) == [["music"], ["anxiety", "fear"]]


def test_a_concept_that_each_study_needs_its_own_word_for_is_left_out():
    holders = {"music": [*KNOWN, *OTHERS], "anxiety": range(8), "fear": [8], "worry": [9]}
    assert fitted(holders, [["music"], ["anxiety"]], {"fear": [8], "worry": [9]}) == [["music"]]


def test_if_no_concept_will_do_they_are_joined_and_widened_from_the_titles():
    holders = {"music": range(4), "anxiety": range(3, 7), "songs": [7, 8, 9], "adults": [*KNOWN, *OTHERS]}
    assert fitted(holders, [["music"], ["anxiety"]], title_words=["adults", "songs"]) == [
        ["music", "anxiety", "songs"]
    ]


def test_a_common_term_in_no_known_study_goes_unless_the_user_wrote_it():
    holders = {"music": KNOWN, "sound": OTHERS, "harp": [100]}
    assert fitted(holders, [["music", "sound", "harp"]]) == [["music", "harp"]]
    assert fitted(holders, [["music", "sound"]], own=["sound"]) == [["music", "sound"]]


def test_records_outside_the_evidence_change_nothing():
    holders = {"calm music": range(3), "music": KNOWN, "calm": KNOWN}
    held_out = {**holders, "calm": [*KNOWN, *range(50, 90)]}
    assert fitted(held_out, [["calm music"]]) == fitted(holders, [["calm music"]])
