//! Text to a syntax tree, within limits that keep the stack safe.

use sqlparser::ast;
use sqlparser::dialect::DuckDbDialect;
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
