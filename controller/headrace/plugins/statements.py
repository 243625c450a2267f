"""The little that plugins do to users' SQL. They cut it at tokens and never regenerate it, so it stays as written."""

from itertools import groupby

from sqlglot import Dialect
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from headrace.plugins.errors import TaskError
from headrace.plugins.warehouse.base import PARAMETER, Table, Warehouse


def _tokens(sql: str, dialect: str) -> list[Token]:
    try:
        return Dialect.get_or_raise(dialect).tokenize(sql)
    except TokenError as error:
        raise TaskError(f"The SQL has a quote or a comment that is never closed. {error}") from error


def split(script: str, dialect: str) -> list[str]:
    """The statements, without the semicolons between them."""
    statements: list[str] = []
    start = 0
    for is_separator, group in groupby(_tokens(script, dialect), lambda token: token.token_type == TokenType.SEMICOLON):
        tokens = list(group)
        if is_separator:
            if statements:
                statements[-1] = script[start : tokens[0].start]
            start = tokens[-1].end + 1
        else:
            statements.append(script[start:])
    if not statements:
        raise TaskError("The SQL has no statement. Write a SELECT in it.")
    return [statement.strip() for statement in statements]


def prepare(warehouse: Warehouse, script: str) -> str:
    """Run all but the last statement, such as SET and CREATE TEMP TABLE; the last is the query."""
    *setup, query = split(script, warehouse.dialect)
    for statement in setup:
        warehouse.execute(statement)
    return query


def mark_parameters(query: str, dialect: str, values: int) -> str:
    """The query with each `?` outside strings and comments ready to take a value."""
    if not values:
        return query
    marks = [token.start for token in _tokens(query, dialect) if query[token.start] == "?"]
    if len(marks) != values:
        raise TaskError(f"The query has {len(marks)} ? marks for {values} values. Give one value for each.")
    for mark in marks:
        query = query[:mark] + PARAMETER + query[mark + 1 :]
    return query


def subquery(query: str) -> str:
    return f"({query}\n)"  # The query may end in a comment.


def without_schema(query: str, table: Table, dialect: str) -> str:
    """The query with `schema.table` as plain `table`, so that a CTE of that name can stand in for it."""
    tokens = _tokens(query, dialect)
    words = [None if token.token_type == TokenType.STRING else token.text.lower() for token in tokens]
    wanted = [word for part in table.parts[-2:] for word in (".", part.lower())][1:]
    for first in reversed(range(len(tokens))):
        if table.schema and words[first : first + 3] == wanted:
            start = first - 2 if first >= 2 and words[first - 1] == "." else first
            catalog = words[start] if start < first else None
            if catalog is None or len(table.parts) < 3 or catalog == table.parts[0].lower():
                query = query[: tokens[start].start] + query[tokens[first + 2].start :]
    return query
