//! The entry points. Each takes and returns Kubewarden's JSON.

use super::pipeline::evaluate_request;
use super::response::ValidationResponse;
use crate::json::{Json, limits};
use crate::kubernetes::Request;
use crate::lifecycle::EvaluationMode;
use crate::model::{LookupProvider, Offline};
use crate::settings::{EncodedSettings, Settings};

/// Writes defaults and validates `{"request": ..., "settings": ...}`.
pub fn validate(payload: &[u8], lookups: &mut dyn LookupProvider) -> Vec<u8> {
    handle_payload(payload, EvaluationMode::Validate, lookups)
}

/// Only writes defaults. It denies nothing except a malformed payload.
pub fn mutate(payload: &[u8]) -> Vec<u8> {
    handle_payload(payload, EvaluationMode::Mutate, &mut Offline)
}

/// Returns `{"valid": true}`, or `false` with a message that contains the path of the error.
pub fn validate_settings(payload: &[u8]) -> Vec<u8> {
    let message = match limits::validate_payload(payload) {
        Ok(text) => Settings::parse_without_index(text).err().map(|error| error.to_string()),
        Err(error) => Some(error.to_string()),
    };
    let is_valid = ("valid", Json::Bool(message.is_none()));
    let message = message.map(|message| ("message", Json::String(message.into())));
    Json::from_members([is_valid].into_iter().chain(message)).to_json_string().into_bytes()
}

fn handle_payload(payload: &[u8], mode: EvaluationMode, lookups: &mut dyn LookupProvider) -> Vec<u8> {
    let response = Request::from_payload(payload).and_then(|(request, settings_text)| {
        let settings = EncodedSettings::new(settings_text);
        let decision = evaluate_request(request, &settings, mode, lookups)?;
        Ok(ValidationResponse::from_decision(decision).serialize(payload.len()))
    });
    response.unwrap_or_else(|error| ValidationResponse::from_parse_error(&error).serialize(0))
}
