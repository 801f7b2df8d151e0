//! An admission request. Only its envelope and the objects' metadata are parsed at first.

use std::borrow::Cow;

use super::metadata::AnyObject;
use super::views::Declared;
use super::{Kind, WorkloadController};
use crate::json::{Json, ParseError, ParseErrorKind, Schema, limits};

const REQUEST_SCHEMA: Schema = Schema::Object(&[
    ("kind", Schema::Object(&[("group", Schema::String), ("kind", Schema::String)])),
    ("namespace", Schema::String),
    ("object", AnyObject::SCHEMA),
    ("oldObject", Schema::SimilarTo("object", &AnyObject::SCHEMA)),
    ("operation", Schema::String),
    ("resource", Schema::Object(&[("group", Schema::String), ("resource", Schema::String)])),
    ("subResource", Schema::String),
    ("userInfo", Schema::Object(&[("username", Schema::String), ("groups", Schema::Array(&Schema::String))])),
]);

pub struct Request<'a> {
    pub(crate) target: RequestTarget<'a>,
    pub(crate) user: UserInfo<'a>,
    pub(crate) operation: Operation<'a>,
}

pub struct RequestTarget<'a> {
    pub kind: Kind<'a>,
    /// Empty for a cluster-scoped object.
    pub namespace: Cow<'a, str>,
    /// Empty for the main resource.
    pub subresource: Cow<'a, str>,
    /// The built-in parent kind, if the request is for a `scale` subresource.
    pub scaled_kind: Option<Kind<'static>>,
}

pub struct UserInfo<'a> {
    pub username: Cow<'a, str>,
    groups: Json<'a>,
}

impl UserInfo<'_> {
    pub fn from_controller(controller: &WorkloadController) -> Self {
        let groups = ["system:authenticated", "system:serviceaccounts", "system:serviceaccounts:kube-system"];
        UserInfo { username: controller.username.into(), groups: Json::Array(groups.map(Json::from).into()) }
    }

    pub fn iter_groups(&self) -> impl Iterator<Item = &str> {
        self.groups.as_array().iter().map(Json::as_str)
    }
}

pub enum Operation<'a> {
    Create(Json<'a>),
    /// Kubewarden's audit scanner replays a stored object as a CREATE.
    Audit(Json<'a>),
    Update {
        object: Json<'a>,
        old_object: Json<'a>,
    },
    /// No API server sends this. Without a stored object, nothing is ratcheted or patched.
    UpdateWithoutOldObject(Json<'a>),
    Delete {
        old_object: Json<'a>,
    },
    Connect,
}

impl<'a> Request<'a> {
    /// Parses the `request` of an AdmissionReview.
    ///
    /// Unchanged parts of `object` and `oldObject` must be serialized identically, as Kubewarden and the
    /// API server do. Otherwise they count as changed.
    pub fn parse(json: &'a str) -> Result<Self, ParseError> {
        let text = limits::validate_payload(json.as_bytes())?;
        Json::parse_text(text, REQUEST_SCHEMA).and_then(Self::from_json).map_err(|error| error.prepend_key("request"))
    }

    /// Parses Kubewarden's payload into the request and the JSON text of the settings.
    pub(crate) fn from_payload(payload: &'a [u8]) -> Result<(Self, &'a str), ParseError> {
        let text = limits::validate_payload(payload)?;
        let mut payload = Json::parse_text(text, Schema::Object(&[("request", REQUEST_SCHEMA)]))?;
        let settings = match payload.take("settings") {
            Json::Raw(raw) => raw,
            _ => "{}",
        };
        let request = take_required_field(&mut payload, "request")?;
        Ok((Self::from_json(request).map_err(|error| error.prepend_key("request"))?, settings))
    }

    fn from_json(mut request: Json<'a>) -> Result<Self, ParseError> {
        let mut kind = take_required_field(&mut request, "kind")?;
        let name = take_required_field(&mut kind, "kind").map_err(|error| error.prepend_key("kind"))?.into_string();
        let kind = Kind { group: kind.take("group").into_string(), name };
        let mut user = request.take("userInfo");
        let user = UserInfo { username: user.take("username").into_string(), groups: user.take("groups") };
        let is_audit = user.username.is_empty() && request.get_dotted("resource.resource").as_str() == kind.name;

        let old_object = request.take("oldObject");
        let operation = take_required_field(&mut request, "operation")?;
        let mut take_object = || take_required_field(&mut request, "object");
        let operation = match operation.as_str() {
            "CREATE" if is_audit => Operation::Audit(take_object()?),
            "CREATE" => Operation::Create(take_object()?),
            "UPDATE" if old_object.is_set() => Operation::Update { object: take_object()?, old_object },
            "UPDATE" => Operation::UpdateWithoutOldObject(take_object()?),
            "DELETE" => Operation::Delete { old_object },
            "CONNECT" => Operation::Connect,
            _ => {
                let error = ParseError::new(ParseErrorKind::InvalidValue, "expected CREATE, UPDATE, DELETE or CONNECT");
                return Err(error.prepend_key("operation"));
            }
        };
        let namespace = request.take("namespace").into_string();
        let subresource = request.take("subResource").into_string();
        let [group, resource] = ["group", "resource"].map(|key| request.get("resource").get(key).as_str());
        let scaled_kind = (subresource == "scale").then(|| Kind::from_scalable_resource(group, resource)).flatten();
        Ok(Request { target: RequestTarget { kind, namespace, subresource, scaled_kind }, user, operation })
    }
}

impl<'a> Operation<'a> {
    /// Calls `parse` on `object` and `oldObject`, and prefixes the path of an error.
    pub fn parse_objects(&mut self, parse: &dyn Fn(&mut Json<'a>) -> Result<(), ParseError>) -> Result<(), ParseError> {
        let (object, old_object) = match self {
            Operation::Create(object) | Operation::Audit(object) | Operation::UpdateWithoutOldObject(object) => {
                (Some(object), None)
            }
            Operation::Update { object, old_object } => (Some(object), Some(old_object)),
            Operation::Delete { old_object } => (None, Some(old_object)),
            Operation::Connect => (None, None),
        };
        [("object", object), ("oldObject", old_object)].into_iter().try_for_each(|(key, object)| {
            object.map_or(Ok(()), parse).map_err(|error| error.prepend_key(key).prepend_key("request"))
        })
    }
}

fn take_required_field<'a>(parent: &mut Json<'a>, key: &'static str) -> Result<Json<'a>, ParseError> {
    let value = Some(parent.take(key)).filter(Json::is_set);
    value.ok_or_else(|| ParseError::new(ParseErrorKind::InvalidValue, "is missing").prepend_key(key))
}
