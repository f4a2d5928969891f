"""Uses a page as someone without a mouse does."""

_MOST_TABS = 80


def press(control):
    """Tab until the control has the focus, and press Enter."""
    control.wait_for()
    for _ in range(_MOST_TABS):
        if control.evaluate("element => element === document.activeElement"):
            control.page.keyboard.press("Enter")
            return
        control.page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {control}")
