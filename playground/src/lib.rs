//! Evaluates the playground's editors with the input handling of `check`, and returns typed results to the page.

mod lookups;
mod views;

use std::collections::HashMap;

use lifecycle_guard::LookupProvider;
use lifecycle_guard_preview::{
    ApiOperation, Document, DocumentError, DocumentReader, Evaluator, Inventory, LineLocator, Namespaces, ObjectKey,
    Options, Policy, Submission, UserInfo, deserialize_value, is_helm_preamble, join_paths, parse_policies,
    sort_policies,
};
use serde_json::Value;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::{JsError, wasm_bindgen};

use lookups::{LoggedCluster, LookupsDocument};
use views::{EvaluationResult, Message, ObjectView, Pane, ReviewView, State};

/// `current_time` is in Unix seconds.
#[wasm_bindgen(js_name = evaluateState)]
pub fn evaluate_state(state: Ts<State>, current_time: f64) -> Result<Ts<EvaluationResult>, JsError> {
    let mut result = EvaluationResult::default();
    if let Err(error) = evaluate_panes(&state.to_rust()?, current_time as i64, &mut result) {
        result.errors.push(error);
    }
    Ok(result.into_ts()?)
}

fn locate_error(pane: Pane) -> impl Fn(DocumentError) -> Message {
    move |error| Message { pane, line: error.line, text: error.message }
}

fn evaluate_panes(state: &State, current_time: i64, result: &mut EvaluationResult) -> Result<(), Message> {
    let (reader, namespaces) = (DocumentReader::default(), Namespaces::default());
    let mut policies = parse_policies(&state.settings, &namespaces).map_err(locate_error(Pane::Settings))?;
    if policies.is_empty() {
        policies.push(Policy::default());
    }
    sort_policies(&mut policies);
    result.settings_warnings = policies.iter().flat_map(|policy| policy.warnings.clone()).collect();
    let mut cluster = parse_lookups(&state.lookups, &reader).map_err(locate_error(Pane::Lookups))?;

    let is_review = |document: &Document| document.parse_value().is_ok_and(|value| value["kind"] == "AdmissionReview");
    let parsed = reader.read_documents(&state.object);
    let has_review = parsed.first().is_some_and(|first| first.as_ref().is_ok_and(is_review));
    let operation = if has_review { "CREATE" } else { &state.operation };
    let (pane, text, parsed) = match operation {
        "DELETE" => (Pane::OldObject, &state.old_object, reader.read_documents(&state.old_object)),
        _ => (Pane::Object, &state.object, parsed),
    };
    if parsed.is_empty() {
        return Err(Message { pane, line: 1, text: "the input holds no object".to_owned() });
    }
    let record_error = |error| result.errors.push(locate_error(pane)(error));
    let (documents, errors): (Vec<_>, Vec<_>) = parsed.into_iter().partition(Result::is_ok);
    errors.into_iter().filter_map(Result::err).for_each(record_error);
    let documents: Vec<_> = documents.into_iter().flatten().collect();
    let old_documents = if operation == "UPDATE" { reader.read_documents(&state.old_object) } else { Vec::new() };
    let old_documents = old_documents.into_iter().map(|parsed| {
        parsed
            .and_then(|document| Ok((document.position, document.parse_value()?)))
            .map_err(locate_error(Pane::OldObject))
    });
    let old_objects = old_documents.collect::<Result<Vec<_>, _>>()?;

    let inventory = Inventory::new(&documents, &namespaces.default);
    let options = Options {
        default_namespace: namespaces.default,
        is_mutate_only: state.mutate_only,
        is_maintainer: state.maintainer,
        keeps_details: true,
        current_time: Some(current_time),
        ..Options::default()
    };
    let lookups = cluster.as_mut().map(|cluster| cluster as &mut dyn LookupProvider);
    let mut evaluator = Evaluator::new(&policies, &inventory, lookups, &options);
    let (locator, old_locator) = (LineLocator::new(text), LineLocator::new(&state.old_object));
    let get_key = |object: &Value| ObjectKey::from_object(object, &options.default_namespace);
    let is_single_pair = documents.len() == 1 && old_objects.len() == 1;
    // Reversed, so that the first of several documents for one object is kept.
    let old_by_key: HashMap<_, _> = old_objects.iter().rev().map(|old| (get_key(&old.1), old)).collect();

    for document in &documents {
        let object = document.parse_value().map_err(locate_error(pane))?;
        if is_helm_preamble(&object) {
            continue;
        }
        let mut path_prefix = "";
        if object["kind"] == "AdmissionReview" {
            path_prefix = if object["request"]["object"].is_null() { "request.oldObject" } else { "request.object" };
            if has_review {
                result.review.get_or_insert_with(|| ReviewView::from_request(&object["request"]));
            }
        }
        let old = if is_single_pair { old_objects.first() } else { old_by_key.get(&get_key(&object)).copied() };
        let operation = match (operation, old) {
            (_, Some((_, old_object))) => ApiOperation::Update { old_object: old_object.clone() },
            ("UPDATE", None) if old_objects.is_empty() => ApiOperation::Update { old_object: Value::Null },
            ("DELETE", None) => ApiOperation::Delete,
            _ => ApiOperation::Create,
        };
        let groups = state.groups.split([' ', ',']).filter(|group| !group.is_empty()).map(str::to_owned).collect();
        let user = UserInfo { username: state.user.clone(), groups };
        let lines = locator.locate_object(document.position);
        match evaluator.evaluate_object(Submission {
            object,
            operation,
            subresource: state.subresource.trim().to_owned(),
            user,
        }) {
            Ok(object) => result
                .objects
                .push(ObjectView::new(object, pane, |path| lines.find_line(&join_paths(path_prefix, path)))),
            Err(error) => result.errors.push(match old.filter(|_| error.is_in_old_object) {
                Some((position, _)) => Message {
                    pane: Pane::OldObject,
                    line: old_locator.locate_object(*position).find_line(&error.path),
                    text: error.to_string(),
                },
                None => Message { pane, line: lines.find_line(&error.path), text: error.to_string() },
            }),
        }
    }
    result.query_log = cluster.map(|cluster| cluster.query_log).unwrap_or_default();
    Ok(())
}

/// Returns `None` for an empty editor. Lookups are then resolved from the objects alone, as in `check`.
fn parse_lookups(text: &str, reader: &DocumentReader) -> Result<Option<LoggedCluster>, DocumentError> {
    let mut documents = reader.read_documents(text).into_iter();
    let Some(document) = documents.next().transpose()? else { return Ok(None) };
    if let Some(second) = documents.next().transpose()? {
        return Err(DocumentError { line: second.position.line, message: "expected one document".to_owned() });
    }
    let lookups = deserialize_value::<LookupsDocument>(&document.parse_value()?).map_err(|error| DocumentError {
        line: LineLocator::new(text).locate_object(document.position).find_line(&error.path),
        message: error.message,
    })?;
    Ok(Some(lookups.into()))
}
