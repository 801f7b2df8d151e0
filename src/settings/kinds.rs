//! A list of kinds, each written as `Kind.group`.

use serde::Deserialize;

use super::deserialize::deserialize_non_empty;
use super::names::{is_dns_subdomain, is_name_segment};
use crate::kubernetes::Kind;

/// Each as Kind.group. A core kind has no group.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(with = "Vec<String>", inline, extend("minItems" = 1)))]
#[serde(transparent)]
pub struct Kinds(#[serde(deserialize_with = "deserialize_non_empty")] Vec<KindName>);

impl Kinds {
    pub fn iter(&self) -> impl Iterator<Item = &Kind<'static>> {
        self.0.iter().map(|KindName(kind)| kind)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, kind: &Kind) -> bool {
        self.iter().any(|listed| listed == kind)
    }
}

/// A kind, or `None` for `"*"`.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline, description = ""))]
#[serde(try_from = "String")]
pub struct KindPattern(pub Option<Kind<'static>>);

impl TryFrom<String> for KindPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Ok(KindPattern(if text == "*" { None } else { Some(KindName::try_from(text)?.0) }))
    }
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
#[serde(try_from = "String")]
struct KindName(Kind<'static>);

impl TryFrom<String> for KindName {
    type Error = String;

    /// Rejects a name that matches no request, because it would silently disable its rule.
    fn try_from(text: String) -> Result<Self, String> {
        let (name, group) = text.split_once('.').unwrap_or((&text, ""));
        // kubectl accepts `Deployment.v1.apps`, but the group of a request never contains a version.
        let unversioned_group = strip_version(group);
        let kind = Kind::new(unversioned_group.unwrap_or(group), name);
        if matches!(&*kind.to_string(), "Eviction.policy" | "Scale.autoscaling" | "TokenRequest.authentication.k8s.io")
        {
            return Err(format!(
                "`{text}` is sent only to a subresource, where no rule runs on it; name the kind of its parent"
            ));
        }
        let correction = kind.find_built_in_correction().or_else(|| unversioned_group.map(|_| kind.clone()));
        if let Some(correction) = correction {
            return Err(format!("`{text}` is not a known kind; did you mean `{correction}`?"));
        }
        let is_valid = match group {
            "" => kind.is_built_in() && text == name,
            _ => {
                name.starts_with(|c: char| c.is_ascii_alphabetic()) && is_name_segment(name) && is_dns_subdomain(group)
            }
        };
        if !is_valid {
            return Err(format!(
                "`{text}` is neither a core kind such as `Service` nor a Kind.group such as `Job.batch`"
            ));
        }
        Ok(KindName(Kind { group: group.to_owned().into(), name: name.to_owned().into() }))
    }
}

/// The rest of `group`, if it starts with an API version such as `v1` or `v2beta1`.
fn strip_version(group: &str) -> Option<&str> {
    let (version, rest) = group.split_once('.').unwrap_or((group, ""));
    let mut numbers = version.strip_prefix('v')?.split("alpha").flat_map(|part| part.split("beta"));
    numbers.all(|number| number.parse::<u8>().is_ok()).then_some(rest)
}
