//! Image references, normalized as a container runtime does.

use std::fmt;

pub(super) const DOCKER_HUB: &str = "docker.io";
const DOCKER_HUB_ALIASES: [&str; 3] = ["index.docker.io", "registry-1.docker.io", "registry.hub.docker.com"];

/// A normalized reference: `nginx` is `docker.io/library/nginx:latest`.
#[derive(Debug, PartialEq, Eq)]
pub struct ImageReference {
    pub(super) registry: String,
    pub(crate) repository: String,
    tag: Option<String>,
    digest: Option<String>,
}

impl ImageReference {
    /// `None` if `image` does not name a repository. That includes an image ID, which can be any image on the node.
    pub fn parse(image: &str) -> Option<Self> {
        let (registry, name) = match image.split_once('/') {
            Some((first, rest)) if is_registry_host(first) => (first, rest),
            _ => (DOCKER_HUB, image),
        };
        let (repository, tag, digest) = split_name(name);
        let is_valid = has_only_allowed_chars(registry, b".-:[]")
            && repository.split('/').all(is_path_component)
            && tag.is_none_or(is_tag)
            && digest.is_none_or(is_digest)
            && !is_image_id(image);
        if !is_valid {
            return None;
        }
        let registry = normalize_registry(registry);
        let namespace = if registry == DOCKER_HUB && !repository.contains('/') { "library/" } else { "" };
        let tag = tag.or(digest.is_none().then_some("latest")).map(str::to_owned);
        Some(ImageReference {
            registry,
            repository: [namespace, repository].concat(),
            tag,
            digest: digest.map(str::to_owned),
        })
    }

    pub fn has_same_repository(&self, other: &Self) -> bool {
        self.registry == other.registry && self.repository == other.repository
    }

    /// The reference without its tag and digest.
    pub fn format_repository(&self) -> String {
        [&*self.registry, &self.repository].join("/")
    }

    pub fn get_tag(&self) -> Option<&str> {
        self.tag.as_deref()
    }

    pub fn get_digest(&self) -> Option<&str> {
        self.digest.as_deref()
    }
}

impl fmt::Display for ImageReference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_reference(f, &self.registry, &self.repository, self.get_tag(), self.get_digest())
    }
}

pub(super) fn write_reference(
    f: &mut fmt::Formatter,
    registry: &str,
    repository: &str,
    tag: Option<&str>,
    digest: Option<&str>,
) -> fmt::Result {
    write!(f, "{registry}/{repository}")?;
    tag.map_or(Ok(()), |tag| write!(f, ":{tag}"))?;
    digest.map_or(Ok(()), |digest| write!(f, "@{digest}"))
}

/// Splits `repository[:tag][@digest]`.
pub(super) fn split_name(name: &str) -> (&str, Option<&str>, Option<&str>) {
    fn split_optional(text: &str, separator: char) -> (&str, Option<&str>) {
        text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
    }
    let (tagged, digest) = split_optional(name, '@');
    let (repository, tag) = split_optional(tagged, ':');
    (repository, tag, digest)
}

pub(super) fn is_registry_host(first_component: &str) -> bool {
    first_component == "localhost" || first_component.bytes().any(|byte| matches!(byte, b'.' | b':' | b'A'..=b'Z'))
}

pub(super) fn normalize_registry(registry: &str) -> String {
    match registry.to_ascii_lowercase() {
        lowercase if DOCKER_HUB_ALIASES.contains(&&*lowercase) => DOCKER_HUB.to_owned(),
        lowercase if is_registry_host(&lowercase) => lowercase,
        // Only uppercase letters distinguish this host from a Docker Hub namespace.
        _ => registry.to_owned(),
    }
}

fn has_only_allowed_chars(text: &str, punctuation: &[u8]) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}

fn is_path_component(component: &str) -> bool {
    let is_separator = |c: char| !c.is_ascii_alphanumeric();
    has_only_allowed_chars(component, b"._-")
        && !component.bytes().any(|byte| byte.is_ascii_uppercase())
        && !component.starts_with(is_separator)
        && !component.ends_with(is_separator)
}

fn is_tag(tag: &str) -> bool {
    tag.len() <= 128 && has_only_allowed_chars(tag, b"._-") && !tag.starts_with(['.', '-'])
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_digest(digest: &str) -> bool {
    let parts = digest.split_once(':');
    parts.is_some_and(|(algorithm, hex)| has_only_allowed_chars(algorithm, b"+._-") && hex.len() >= 32 && is_hex(hex))
}

/// Runtimes also resolve a truncated ID after the algorithm.
fn is_image_id(image: &str) -> bool {
    match image.split_once(':') {
        Some((algorithm, hex)) => matches!(algorithm, "sha256" | "sha384" | "sha512") && is_hex(hex),
        None => image.len() == 64 && is_hex(image),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIGEST: &str = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

    #[test]
    fn normalizes_references() {
        for (image, expected) in [
            ("nginx", "docker.io/library/nginx:latest"),
            ("bitnami/redis:7", "docker.io/bitnami/redis:7"),
            ("index.docker.io/nginx:1", "docker.io/library/nginx:1"),
            ("registry-1.docker.io/library/nginx:1", "docker.io/library/nginx:1"),
            ("registry.hub.docker.com/nginx:1", "docker.io/library/nginx:1"),
            ("Host/app", "Host/app:latest"),
            ("localhost/app", "localhost/app:latest"),
            ("localhost:5000/app", "localhost:5000/app:latest"),
            ("Registry.Example.com/a/b", "registry.example.com/a/b:latest"),
            ("registry.example.com", "docker.io/library/registry.example.com:latest"),
            (&format!("nginx@{DIGEST}"), &format!("docker.io/library/nginx@{DIGEST}")),
        ] {
            assert_eq!(ImageReference::parse(image).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn rejects_invalid_references_and_image_ids() {
        let invalid = ["", " nginx", "a.com/", "a.com/../b", "a.com//b", "a.com@b.com/c", "a:b:c", "a@sha256:1", "a/B"];
        for image in invalid.into_iter().chain([DIGEST, &DIGEST[7..], &DIGEST[..19]]) {
            assert_eq!(ImageReference::parse(image), None, "{image}");
        }
    }
}
