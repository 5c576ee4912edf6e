"""Parses formulas by recursive descent. Nothing in one is ever evaluated as Python."""

import math
from typing import Any, Literal, cast

from gamkit import limits
from gamkit.formula.syntax import (
    FUNCTIONS,
    NEGATION,
    NEGATION_PRECEDENCE,
    PRECEDENCE,
    Call,
    Column,
    Expression,
    Factor,
    Formula,
    Number,
    Parametric,
    RandomEffect,
    Smooth,
    Term,
    Variable,
    columns_in,
)
from gamkit.formula.tokens import Token, Tokens
from gamkit.messages import msg

_Products = list[tuple[Variable, ...]]


def parse(text: str) -> Formula:
    return _Parser(Tokens(text, "formula")).formula()


def parse_expression(text: str, field: str) -> Expression:
    parser = _Parser(Tokens(text, field))
    expression = parser.offset() if parser.tokens.at_call("offset") else parser.expression()
    parser.end()
    return expression


class _Parser:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens

    def formula(self) -> Formula:
        tokens = self.tokens
        response, failures = self.response()
        tokens.expect("~")
        terms: dict[object, Term] = {}
        offsets: list[Expression] = []
        while True:
            start = tokens.current
            if tokens.at_call("offset"):
                offsets.append(self.offset())
            elif tokens.at_call("s", "te", "ti"):
                smooth = self.smooth()
                identity = (type(smooth), smooth.label, getattr(smooth, "by", None))
                if terms.setdefault(identity, smooth) != smooth:
                    raise tokens.error(msg("{term} appears twice", term=smooth.label), start)
            elif start.kind == "number" and start.text == "1":
                tokens.advance()
            else:
                for variables in self.product(0):
                    terms.setdefault(frozenset(variables), Parametric(variables))
            self.check_count(len(terms))
            if not tokens.take("+"):
                break
        self.end()
        return Formula(response, tuple(terms.values()), tuple(offsets), failures)

    def response(self) -> tuple[Expression, Expression | None]:
        if not self.tokens.at_call("cbind"):
            return self.measured(), None
        self.open_call()
        successes = self.measured()
        self.tokens.expect(",")
        failures = self.measured()
        self.tokens.expect(")")
        return successes, failures

    def end(self) -> None:
        tokens = self.tokens
        if tokens.at("-"):
            raise tokens.error(
                msg("terms and the intercept cannot be removed; for arithmetic write I(a - b)")
            )
        if tokens.at("^") or tokens.at("/"):
            raise tokens.error(msg("arithmetic goes inside I(), as in I(x^2)"))
        if tokens.at(":") or tokens.at("*"):
            raise tokens.error(msg("a smooth interacts through by= or te()"))
        if tokens.current.kind != "end":
            raise tokens.error(msg("expected '+'; a name with spaces or punctuation goes in `backticks`"))

    def open_call(self) -> Token:
        name = self.tokens.advance()
        self.tokens.expect("(")
        return name

    def offset(self) -> Expression:
        self.open_call()
        expression = self.measured()
        self.tokens.expect(")")
        return expression

    def product(self, depth: int) -> _Products:
        terms = self.interaction(depth)
        while self.tokens.take("*"):
            right = self.interaction(depth)
            terms = [*terms, *right, *self.crossed(terms, right)]
        return sorted(dict.fromkeys(terms), key=len)

    def interaction(self, depth: int) -> _Products:
        terms = self.group(depth)
        while self.tokens.take(":"):
            terms = self.crossed(terms, self.group(depth))
        return terms

    def group(self, depth: int) -> _Products:
        tokens = self.tokens
        self.check_depth(depth)
        if tokens.take("("):
            if tokens.at("|", ahead=1):
                raise tokens.error(msg('a random effect is written s(group, bs="re")'))
            terms = self.product(depth + 1)
            while tokens.take("+"):
                terms += self.product(depth + 1)
                self.check_count(len(terms))
            tokens.expect(")")
            return terms
        if tokens.current.kind == "number":
            raise tokens.error(
                msg("terms and the intercept cannot be removed; for arithmetic write I(a - b)")
            )
        return [(self.variable(bare=True),)]

    def crossed(self, left: _Products, right: _Products) -> _Products:
        self.check_count(len(left) * len(right))
        return [tuple(dict.fromkeys(a + b)) for a in left for b in right]

    def smooth(self) -> Smooth | RandomEffect:
        tokens = self.tokens
        call = self.open_call()
        variables = [self.variable()]
        options: dict[str, Any] = {}
        while tokens.take(","):
            if tokens.current.kind == "name" and tokens.at("=", ahead=1):
                self.option(options)
            else:
                variables.append(self.variable())
        tokens.expect(")")
        basis = options.pop("bs", "bs")
        if len(set(variables)) < len(variables):
            raise tokens.error(msg("a variable appears twice in one term"), call)
        if basis != "bs" and call.text != "s":
            raise tokens.error(msg('bs="{basis}" is not supported in a tensor product', basis=basis), call)
        if basis == "re":
            if options:
                raise tokens.error(msg("a random effect takes no {names}", names=list(options)), call)
            return RandomEffect(tuple(variables))
        return self.checked_smooth(call, variables, options, cyclic=basis == "cc")

    def checked_smooth(
        self, call: Token, variables: list[Variable], options: dict[str, Any], cyclic: bool
    ) -> Smooth:
        sizes, period = options.get("k"), options.get("period")
        problem = None
        if Factor in map(type, variables):
            problem = msg('a category cannot be smoothed; use by= or bs="re"')
        elif call.text == "s" and len(variables) > 1:
            problem = msg("s() takes one variable; for a surface use te()")
        elif len(variables) > 4:
            problem = msg("a tensor product takes at most four variables")
        elif sizes and len(sizes) not in (1, len(variables)):
            problem = msg("k needs one number, or one for each variable")
        elif cyclic != bool(period):
            problem = msg('bs="cc" and period=(start, end) go together')
        if problem:
            raise self.tokens.error(problem, call)
        k = sizes and tuple(map(int, sizes)) * (len(variables) // len(sizes))
        kind = cast('Literal["s", "te", "ti"]', call.text)
        return Smooth(kind, cast("tuple[Expression, ...]", tuple(variables)), k, options.get("by"), period)

    def option(self, options: dict[str, Any]) -> None:
        tokens = self.tokens
        name = tokens.advance()
        tokens.expect("=")
        start = tokens.current
        value: Any
        if name.text in options:
            raise tokens.error(msg("{term} appears twice", term=name.text), name)
        if name.text == "by":
            value = self.variable()
        elif name.text == "k":
            value = self.numbers()
            if not all(size.is_integer() and 2 <= size <= limits.BASIS_SIZE for size in value):
                raise tokens.error(msg("k is a whole number from 2 to {most}", most=limits.BASIS_SIZE), start)
        elif name.text == "period":
            value = self.numbers()
            if len(value) != 2 or not value[0] < value[1]:
                raise tokens.error(msg("period is (start, end), with the start first"), start)
        elif name.text == "bs":
            value = tokens.advance().text
            if start.kind != "text" or value not in ("bs", "cc", "re"):
                problem = msg('bs="{basis}" is not supported; there are "bs", "cc" and "re"', basis=value)
                raise tokens.error(problem, start)
        else:
            problem = msg(
                "the option {name} is not supported; there are k, by, bs and period", name=name.text
            )
            raise tokens.error(problem, name)
        options[name.text] = value

    def numbers(self) -> tuple[float, ...]:
        tokens = self.tokens
        if tokens.at_call("c"):
            tokens.advance()
        if not tokens.take("("):
            return (self.number(),)
        values = [self.number()]
        while tokens.take(","):
            values.append(self.number())
        tokens.expect(")")
        return tuple(values)

    def number(self) -> float:
        sign = -1 if self.tokens.take("-") else 1
        token = self.tokens.advance()
        if token.kind != "number" or not math.isfinite(float(token.text)):
            raise self.tokens.error(msg("expected a number"), token)
        return sign * float(token.text)

    def variable(self, bare: bool = False) -> Variable:
        if not self.tokens.at_call("factor", "as.factor"):
            return self.measured(bare)
        self.open_call()
        factor = Factor(self.measured())
        self.tokens.expect(")")
        return factor

    def measured(self, bare: bool = False) -> Expression:
        """An expression that uses a column. Operators in a `bare` one belong to the formula instead."""
        start = self.tokens.current
        expression = self.atom(0) if bare else self.expression()
        if not columns_in(expression):
            raise self.tokens.error(msg("expected a column name"), start)
        return expression

    def expression(self, depth: int = 0, least: int = 1) -> Expression:
        tokens = self.tokens
        self.check_depth(depth)
        left: Expression
        if tokens.take("-"):
            left = Call(NEGATION, (self.expression(depth + 1, NEGATION_PRECEDENCE),))
        else:
            left = self.atom(depth)
        while tokens.current.kind == "symbol" and PRECEDENCE.get(tokens.current.text, 0) >= least:
            operator = tokens.advance().text
            tighter = NEGATION_PRECEDENCE if operator == "^" else PRECEDENCE[operator] + 1
            left = Call(operator, (left, self.expression(depth + 1, tighter)))
            self.check_depth(depth + _height(left))
        return left

    def atom(self, depth: int) -> Expression:
        tokens = self.tokens
        token = tokens.current
        if token.kind == "number":
            return Number(self.number())
        if tokens.at_call("I"):
            tokens.advance()
        if tokens.take("("):
            inner = self.expression(depth + 1)
            tokens.expect(")")
            return inner
        if token.kind == "name" and tokens.at("(", ahead=1):
            return self.call(depth)
        if token.kind == "quoted" or (token.kind == "name" and token.text != "."):
            return Column(tokens.advance().text)
        raise tokens.error(msg("expected a column name"))

    def call(self, depth: int) -> Call:
        tokens = self.tokens
        name = self.open_call()
        if name.text in ("s", "te", "ti"):
            raise tokens.error(msg("a smooth interacts through by= or te()"), name)
        if name.text not in FUNCTIONS:
            problem = msg(
                "{name}() is not supported here; the functions are {functions}, "
                "and a name with brackets goes in `backticks`",
                name=name.text,
                functions=list(FUNCTIONS),
            )
            raise tokens.error(problem, name)
        arguments = [self.expression(depth + 1)]
        while len(arguments) < FUNCTIONS[name.text]:
            tokens.expect(",")
            arguments.append(self.expression(depth + 1))
        tokens.expect(")")
        return Call(name.text, tuple(arguments))

    def check_depth(self, depth: int) -> None:
        if depth > limits.FORMULA_DEPTH:
            raise self.tokens.error(msg("it is nested more than {limit} deep", limit=limits.FORMULA_DEPTH))

    def check_count(self, count: int) -> None:
        if count > limits.FORMULA_TERMS:
            raise self.tokens.error(msg("it has more than {limit:,} terms", limit=limits.FORMULA_TERMS))


def _height(expression: Expression) -> int:
    return 1 + max(map(_height, expression.arguments)) if isinstance(expression, Call) else 0
