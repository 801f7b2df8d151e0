//! Parses the JSON along every path that an entry reads.

use crate::json::{Json, ParseError, PathPattern, PatternSegment, parse_matches};
use crate::kubernetes::{ContainerList, Kind};
use crate::settings::fields::{Each, FieldRule};

type ParseResult = Result<(), ParseError>;
type ParseFunction<'f> = &'f dyn Fn(&mut Json) -> ParseResult;

pub fn parse_read_fields(entry: &FieldRule, kind: &Kind, object: &mut Json) -> ParseResult {
    let (mut absolute_paths, mut relative_paths) = (Vec::new(), Vec::new());
    entry.visit_paths(&mut |path| match path {
        Some(path) if path.is_absolute => absolute_paths.push(path),
        path => relative_paths.extend(path),
    });
    let base_path = entry.each.and(kind.get_pod_template_path()).unwrap_or_default();
    parse_at_path(object, base_path, &|base| {
        parse_paths(&absolute_paths, base)?;
        let parse_root = |root: &mut Json| match &entry.for_each {
            Some(list) => parse_matches(root, &list.segments, &|item| parse_paths(&relative_paths, item)),
            None => parse_paths(&relative_paths, root),
        };
        if entry.each != Some(Each::Container) || entry.for_each.as_ref().is_some_and(|list| list.is_absolute) {
            return parse_root(base);
        }
        let parse_items = |list: &mut Json| parse_matches(list, &[PatternSegment::Wildcard], &parse_root);
        parse_member(base, "spec", &|spec| {
            ContainerList::ALL.iter().try_for_each(|list| parse_member(spec, list.get_key(), &parse_items))
        })
    })
}

/// The views have parsed every parent on `dotted_path`.
fn parse_at_path(value: &mut Json, dotted_path: &str, parse: ParseFunction) -> ParseResult {
    if dotted_path.is_empty() {
        return parse(value);
    }
    let (key, rest) = dotted_path.split_once('.').unwrap_or((dotted_path, ""));
    parse_member(value, key, &|child| parse_at_path(child, rest, parse))
}

fn parse_member(value: &mut Json, key: &str, parse: ParseFunction) -> ParseResult {
    value.get_mut(key).map_or(Ok(()), parse).map_err(|error| error.prepend_key(key))
}

fn parse_paths(paths: &[&PathPattern], root: &mut Json) -> ParseResult {
    paths.iter().try_for_each(|path| parse_matches(root, &path.segments, &|_| Ok(())))
}
