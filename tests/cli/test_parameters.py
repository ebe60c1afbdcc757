from enum import StrEnum
from pathlib import Path
from typing import Annotated

import click
import pytest

from fastonnx.cli._parameters import Argument, Command, Option


class Colour(StrEnum):
    RED = "red"
    SKY = "sky-blue"


def paint(
    wall: Annotated[str, Argument(metavar="WALL", help="What to paint.")],
    photo: Annotated[Path | None, Argument(metavar="PHOTO")] = None,
    colours: Annotated[list[Colour] | None, Option("--colour", case_sensitive=False)] = None,
    coat_count: Annotated[int, Option(min=1)] = 2,
    prime: Annotated[bool | None, Option()] = None,
    dry: Annotated[bool, Option("--dry")] = False,
):
    """Paint a wall."""


def parsed(*words):
    return Command("paint", paint).make_context("paint", list(words)).params


def test_what_is_left_out_has_the_default_of_the_function():
    assert parsed("w") == {"wall": "w", "photo": None, "colours": None, "coat_count": 2, "prime": None, "dry": False}


def test_words_become_values_of_the_annotated_types():
    given = parsed("w", "a.png", "--colour", "SKY-blue", "--colour=red", "--coat-count", "3", "--no-prime", "--dry")
    assert [type(colour) for colour in given.pop("colours")] == [Colour, Colour]
    assert given == {"wall": "w", "photo": Path("a.png"), "coat_count": 3, "prime": False, "dry": True}


@pytest.mark.parametrize("words", [[], ["w", "--coat-count", "0"], ["w", "--colour", "sky"], ["w", "--no-dry"]])
def test_words_that_do_not_fit_are_wrong_usage(words):
    with pytest.raises(click.UsageError):
        parsed(*words)


def test_help_describes_the_arguments():
    command = Command("paint", paint)
    text = command.get_help(click.Context(command, info_name="paint"))
    assert text.startswith(
        "Usage: paint [OPTIONS] WALL [PHOTO]\n\n  Paint a wall.\n\nArguments:\n  WALL  What to paint."
    )
