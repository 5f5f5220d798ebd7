import pandas as pd
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.myst_role import myst_role_plugin

from gridqml.report.output import markdown_table


def test_text_in_a_table_stays_text():
    texts = ["<b>x</b>", "a|b", "*a* _b_", "$x$", "{ref}`a`", "[a](b)", "a\\", "&amp;"]
    parser = MarkdownIt().enable("table").use(dollarmath_plugin).use(myst_role_plugin)
    page = BeautifulSoup(parser.render(markdown_table(pd.DataFrame({"<i>": texts}))), "html.parser")
    assert [cell.text for cell in page.find_all(["th", "td"])] == ["<i>", *texts]
