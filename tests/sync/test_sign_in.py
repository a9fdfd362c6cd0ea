"""A page that is nothing but a sign-in form."""

import pytest

from tests.support.site import page

BARE_FORM = "<form><input name=user><input type=password></form>"


@pytest.mark.parametrize("keep", ["main", "all"])
def test_a_sign_in_form_with_no_text_is_reported_on_a_first_sync(engine, site, keep):
    run = engine.sync({"url": site.put("/p", BARE_FORM), "keep": keep})
    assert (run.rows, run.reasons) == ([], ["sign_in"])


def test_a_sign_in_form_with_no_text_removes_nothing(engine, site):
    url = site.put("/p", page(Hours="Open from nine."))
    engine.sync(url)
    site.put("/p", BARE_FORM)
    run = engine.sync(url)
    assert (run.rows, run.reasons) == ([], ["sign_in"])
