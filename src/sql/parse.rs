//! Text to a syntax tree, within limits that keep the stack safe.

use sqlparser::ast;
use sqlparser::dialect::DuckDbDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};

use crate::error::{Error, Result};

/// Names, keywords and operators. The values of a long IN list do not count.
const MOST_WORDS: usize = 4096;

pub(super) fn expression(text: &str) -> Result<ast::Expr> {
    whole(text, |parser| parser.parse_expr())
}

pub(super) fn data_type(text: &str) -> Result<ast::DataType> {
    whole(text, |parser| parser.parse_data_type())
}

/// What EXCLUDE or REPLACE says of one column.
pub(super) struct Change {
    pub column: String,
    /// Without one, the column is left out.
    pub replacement: Option<ast::Expr>,
}

/// `* EXCLUDE (a, b) REPLACE (expression AS c)`, where either part may be missing.
pub(super) fn star(text: &str) -> Result<Vec<Change>> {
    whole(text, |parser| {
        parser.expect_token(&Token::Mul)?;
        let mut changes = clause(parser, Keyword::EXCLUDE, exclusion)?;
        changes.extend(clause(parser, Keyword::REPLACE, replacement)?);
        Ok(changes)
    })
}

/// A single change needs no parentheses.
fn clause(
    parser: &mut Parser,
    keyword: Keyword,
    change: fn(&mut Parser) -> Result<Change, ParserError>,
) -> Result<Vec<Change>, ParserError> {
    if !parser.parse_keyword(keyword) {
        return Ok(Vec::new());
    }
    if !parser.consume_token(&Token::LParen) {
        return Ok(vec![change(parser)?]);
    }
    let changes = parser.parse_comma_separated(change)?;
    parser.expect_token(&Token::RParen)?;
    Ok(changes)
}

fn exclusion(parser: &mut Parser) -> Result<Change, ParserError> {
    Ok(Change { column: column_name(parser)?, replacement: None })
}

fn replacement(parser: &mut Parser) -> Result<Change, ParserError> {
    let replacement = Some(parser.parse_expr()?);
    parser.expect_keyword_is(Keyword::AS)?;
    Ok(Change { column: column_name(parser)?, replacement })
}

/// A column's own name may hold dots.
fn column_name(parser: &mut Parser) -> Result<String, ParserError> {
    let mut parts = vec![parser.parse_identifier()?.value];
    while parser.consume_token(&Token::Period) {
        parts.push(parser.parse_identifier()?.value);
    }
    Ok(parts.join("."))
}

fn whole<T>(text: &str, parse: impl FnOnce(&mut Parser) -> Result<T, ParserError>) -> Result<T> {
    let invalid = |error: &dyn ToString| {
        Error::argument(format!(
            "not valid SQL: {}",
            error.to_string().replace("sql parser error: ", "")
        ))
    };
    let mut tokens =
        Tokenizer::new(&DuckDbDialect, text).tokenize().map_err(|error| invalid(&error))?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    let is_in_list = |pair: &[Token]| {
        matches!(
            pair,
            [Token::Comma, _]
                | [_, Token::Comma | Token::Number(..) | Token::SingleQuotedString(_)]
        )
    };
    if tokens.windows(2).filter(|pair| !is_in_list(pair)).count() > MOST_WORDS {
        return Err(Error::argument(format!(
            "it has more than {MOST_WORDS} names and operators (use IN for many values)"
        )));
    }
    let mut parser = Parser::new(&DuckDbDialect).with_tokens(tokens);
    let parsed = parse(&mut parser).map_err(|error| invalid(&error))?;
    match parser.peek_token().token {
        Token::EOF => Ok(parsed),
        next => {
            Err(invalid(&format!("unexpected {next} (a name with spaces takes double quotes)")))
        }
    }
}
