import pytest

from localcal.core.errors import InputError

PUBMED = """<?xml version="1.0"?><!DOCTYPE PubmedArticleSet SYSTEM "absent.dtd"><PubmedArticleSet>
<PubmedArticle><MedlineCitation><PMID>7</PMID><Article>
<ArticleTitle>CO<sub>2</sub> in <i>E. coli</i></ArticleTitle>
<Abstract><AbstractText Label="AIM">One.</AbstractText>
<AbstractText Label="RESULT">Two.</AbstractText></Abstract>
</Article><OtherAbstract><AbstractText>Un.</AbstractText></OtherAbstract></MedlineCitation><PubmedData>
<ReferenceList><Reference><ArticleIdList><ArticleId IdType="doi">10.1000/cited</ArticleId></ArticleIdList>
</Reference></ReferenceList></PubmedData></PubmedArticle>
<PubmedBookArticle><BookDocument><PMID>8</PMID><Book><BookTitle>A book</BookTitle></Book></BookDocument>
</PubmedBookArticle></PubmedArticleSet>"""


def test_pubmed_keeps_markup_sections_and_books_and_takes_no_cited_doi(desk):
    desk.add(PUBMED)
    assert desk.texts == [("CO2 in E. coli", "AIM: One. RESULT: Two."), ("A book", "")]
    assert desk.exported()[0]["doi"] == ""


def test_endnote_joins_styles_and_its_label_is_no_decision(desk):
    desk.add(
        "<xml><records><record><titles><title><style>Mice </style><style>and men</style></title></titles>"
        "<abstract>One\x0btwo</abstract><label>1</label></record></records></xml>"
    )
    assert (desk.texts, desk.labels) == ([("Mice and men", "One two")], [None])


@pytest.mark.parametrize("entity", ['"text"', 'SYSTEM "input.txt"'])
def test_entities_are_refused(desk, entity):
    with pytest.raises(InputError, match="declares entities"):
        desk.add(f"<!DOCTYPE xml [<!ENTITY a {entity}>]><xml><record><title>&a;</title></record></xml>")


def test_a_cut_file_is_refused(desk):
    with pytest.raises(InputError, match=r"input\.txt: the XML is damaged.*line 9"):
        desk.add(PUBMED[: PUBMED.index("<Book>")])
    assert desk.records == []
