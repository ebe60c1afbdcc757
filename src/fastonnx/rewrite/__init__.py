"""Pattern rewriting. Patterns and replacements are plain functions; docs/rewrite.md is the manual."""

from fastonnx.rewrite._api import apply, explain
from fastonnx.rewrite._driver import RewriteError
from fastonnx.rewrite._matching import Match
from fastonnx.rewrite._numbers import plain_contents as plain_contents
from fastonnx.rewrite._pattern import ANY
from fastonnx.rewrite._rules import NodeRule, Rule, node_rule, rule
from fastonnx.rewrite._rules import Replacement as Replacement

__all__ = ["ANY", "Match", "NodeRule", "RewriteError", "Rule", "apply", "explain", "node_rule", "rule"]
