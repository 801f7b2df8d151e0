//! Parses JSON as deep as a [`Schema`] declares, in one pass, and checks the declared types.
//!
//! The iteration over members and items is implemented here, because the lazy types of serde_json and sonic-rs scan
//! each value twice.

use std::borrow::Cow;

use super::scanner::Scanner;
use super::{Json, Member, ParseError, ParseErrorKind, PathSegment, Schema};

impl<'a> Json<'a> {
    pub fn parse_text(text: &'a str, schema: Schema) -> Result<Self, ParseError> {
        Parser::parse_document(text, schema, false)
    }

    /// As `parse_text`, for text that is known to be valid JSON.
    pub fn parse_raw(text: &'a str, schema: Schema) -> Result<Self, ParseError> {
        Parser::parse_document(text, schema, true)
    }

    /// Parses the fields that `schema` declares and that are still raw.
    pub fn parse_fields(&mut self, schema: Schema) -> Result<(), ParseError> {
        match (&mut *self, schema) {
            (_, Schema::Raw) => {}
            (Json::Raw(text), _) => *self = Json::parse_raw(text, schema)?,
            (Json::Array(items), Schema::Array(_) | Schema::Pattern(_) | Schema::Any(_)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let result = item.parse_fields(schema.get_item_schema());
                    result.map_err(|error| error.prepend_segment(PathSegment::Index(index)))?;
                }
            }
            (Json::Object(members), Schema::Object(_) | Schema::Pattern(_) | Schema::Any(_)) => {
                for (key, value) in members {
                    value.parse_fields(schema.get_member_schema(key)).map_err(|error| error.prepend_key(key))?;
                }
            }
            (_, Schema::Pattern(_) | Schema::Any(_))
            | (Json::Null, _)
            | (Json::String(_), Schema::String)
            | (Json::Bool(_), Schema::Bool)
            | (Json::Integer(_), Schema::Integer) => {}
            _ => return Err(ParseError::new(ParseErrorKind::InvalidValue, schema.describe_expected_type())),
        }
        Ok(())
    }

    /// Parses one level of a raw value. An object with a duplicate key stays raw.
    pub fn parse_top_level(&mut self) -> &mut Self {
        if let Json::Raw(_) = self {
            _ = self.parse_fields(Schema::Any(0));
        }
        self
    }

    /// A copy whose serialized form does not depend on key order or whitespace.
    pub fn to_deep_parsed(&self) -> Json<'a> {
        let mut copy = self.clone();
        _ = copy.parse_fields(Schema::DEEP);
        copy
    }

    /// The value with at least its top level parsed. Only a raw value is copied.
    pub fn to_shallow_parsed(&self) -> Cow<'_, Json<'a>> {
        match self {
            Json::Raw(text) => Cow::Owned(Json::parse_raw(text, Schema::Any(0)).unwrap_or_default()),
            parsed => Cow::Borrowed(parsed),
        }
    }
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    /// The members of all unfinished objects, so that each object gets one allocation of the exact size.
    pending_members: Vec<Member<'a>>,
}

impl<'a> Parser<'a> {
    fn parse_document(text: &'a str, schema: Schema, is_validated: bool) -> Result<Json<'a>, ParseError> {
        let mut parser = Parser { scanner: Scanner::new(text, is_validated), pending_members: Vec::new() };
        let json = parser.parse_value(schema, &Json::Null)?;
        parser.scanner.peek_byte().map_or(Ok(json), |_| Err(parser.scanner.build_syntax_error("trailing characters")))
    }

    /// `similar` is an already parsed value that this one is likely to repeat.
    fn parse_value(&mut self, schema: Schema, similar: &Json) -> Result<Json<'a>, ParseError> {
        let is_any = schema.accepts_any_type();
        match (self.scanner.peek_byte(), schema) {
            (None, _) | (_, Schema::Raw) => self.skip_similar_value(similar).map(Json::Raw),
            (Some(b'n'), _) => self.scanner.skip_value().map(|_| Json::Null),
            (Some(b'{'), _) if is_any || matches!(schema, Schema::Object(_)) => self.parse_object(schema, similar),
            (Some(b'['), _) if is_any || matches!(schema, Schema::Array(_)) => self.parse_array(schema, similar),
            (Some(b'"'), _) if is_any || matches!(schema, Schema::String) => {
                self.scanner.consume_string().map(Json::String)
            }
            (Some(b't' | b'f'), Schema::Bool) => {
                self.scanner.skip_value().map(|text| Json::Bool(text.starts_with('t')))
            }
            _ if is_any => self.scanner.skip_value().map(Json::Raw),
            _ => match (self.scanner.skip_value()?.parse(), schema) {
                (Ok(integer), Schema::Integer) => Ok(Json::Integer(integer)),
                _ => Err(ParseError::new(ParseErrorKind::InvalidValue, schema.describe_expected_type())),
            },
        }
    }

    /// Most of `oldObject` repeats `object`. Comparing bytes instead of scanning them again saves an eighth of a cleanup.
    #[inline(always)]
    fn skip_similar_value(&mut self, similar: &Json) -> Result<&'a str, ParseError> {
        // Only a bracketed value is complete where its bytes end.
        let bracketed = similar.as_raw().filter(|text| matches!(text.as_bytes().first(), Some(b'{' | b'[')));
        bracketed.and_then(|text| self.scanner.consume_prefix(text)).map_or_else(|| self.scanner.skip_value(), Ok)
    }

    /// Parses a value that is similar to the member `sibling_key`, if that is pending at `first_index` or later.
    fn parse_similar_member(
        &mut self,
        first_index: usize,
        sibling_key: &str,
        schema: Schema,
    ) -> Result<Json<'a>, ParseError> {
        let index = self.pending_members.iter().rposition(|(key, _)| key == sibling_key);
        let Some(index) = index.filter(|index| *index >= first_index) else {
            return self.parse_value(schema, &Json::Null);
        };
        let sibling = self.pending_members.remove(index);
        let value = self.parse_value(schema, &sibling.1);
        self.pending_members.insert(index, sibling);
        value
    }

    fn parse_object(&mut self, schema: Schema, similar: &Json) -> Result<Json<'a>, ParseError> {
        let first_index = self.pending_members.len();
        let mut has_more = self.scanner.consume_opening_bracket(b'}');
        while has_more {
            let key = self.scanner.consume_key()?;
            let value = match (schema.get_member_schema(&key), similar) {
                (Schema::SimilarTo(sibling_key, schema), _) => {
                    self.parse_similar_member(first_index, sibling_key, *schema)
                }
                (schema, Json::Object(_)) => self.parse_value(schema, similar.get(&key)),
                (schema, _) => self.parse_value(schema, &Json::Null),
            };
            let value = value.map_err(|error| error.prepend_key(&key))?;
            self.pending_members.push((key, value));
            has_more = self.scanner.consume_separator(b'}')?;
        }
        sort_members(self.pending_members.drain(first_index..).collect()).map(Json::Object)
    }

    fn parse_array(&mut self, schema: Schema, similar: &Json) -> Result<Json<'a>, ParseError> {
        let (mut items, item_schema) = (Vec::new(), schema.get_item_schema());
        let mut has_more = self.scanner.consume_opening_bracket(b']');
        while has_more {
            let similar_item =
                if let Json::Array(similar_items) = similar { similar_items.get(items.len()) } else { None };
            let item = self.parse_value(item_schema, similar_item.unwrap_or(&Json::Null));
            items.push(item.map_err(|error| error.prepend_segment(PathSegment::Index(items.len())))?);
            has_more = self.scanner.consume_separator(b']')?;
        }
        items.shrink_to_fit();
        Ok(Json::Array(items))
    }
}

fn sort_members(mut members: Vec<Member>) -> Result<Vec<Member>, ParseError> {
    let is_ascending = |a: &Member, b: &Member| a.0.bytes().lt(b.0.bytes());
    if !members.is_sorted_by(is_ascending) {
        members.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        if !members.is_sorted_by(is_ascending) {
            return Err(ParseError::new(ParseErrorKind::InvalidValue, "a key appears twice"));
        }
    }
    Ok(members)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCHEMA: Schema = Schema::Object(&[("list", Schema::Array(&Schema::Integer)), ("name", Schema::String)]);

    #[test]
    fn parses_declared_fields_and_keeps_others_raw() {
        let json =
            Json::parse_text(r#" {"other": {"b" : 1e999}, "name": "\u0061", "list": [1, null]} "#, SCHEMA).unwrap();
        assert_eq!(json.get("name").as_str(), "a");
        assert_eq!(json.to_json_string(), r#"{"list":[1,null],"name":"a","other":{"b" : 1e999}}"#);
    }

    #[test]
    fn reports_error_kind_and_path() {
        for (text, kind, path) in [
            (r#"{"list": [1, "2"]}"#, ParseErrorKind::InvalidValue, "list[1]"),
            (r#"{"name": "a", "name": "b"}"#, ParseErrorKind::InvalidValue, ""),
            (r#"{"other": [1,]}"#, ParseErrorKind::Syntax, "other"),
            (r#"{"name": "a"} x"#, ParseErrorKind::Syntax, ""),
            (r#"{"name""#, ParseErrorKind::Syntax, ""),
        ] {
            let error = Json::parse_text(text, SCHEMA).unwrap_err();
            assert_eq!((error.get_kind(), &*error.get_path()), (kind, path), "{text}");
        }
    }

    #[test]
    fn parses_similar_member_like_any_other() {
        const PAIR: Schema =
            Schema::Object(&[("a", Schema::SHALLOW_OBJECT), ("b", Schema::SimilarTo("a", &Schema::SHALLOW_OBJECT))]);
        let text = r#"{"a":{"list":[1],"number":1,"same":{"x":1}},"b":{"list":[1,2],"number":12,"same":{"x":1}}}"#;
        assert_eq!(Json::parse_text(text, PAIR).unwrap().to_json_string(), text);
    }

    #[test]
    fn stops_parsing_at_depth_limit() {
        let text = ["[".repeat(5000), "]".repeat(5000)].concat();
        assert_eq!(Json::parse_text(&text, Schema::DEEP).unwrap().to_json_string(), text);
    }
}
