//! Paths that name list items by identity and not by index, so that they are equal across two versions of an object.

use core::fmt::NumBuffer;
use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::json::{Json, PathSegment};
use crate::kubernetes::FieldPath;
use crate::kubernetes::list_item::{build_item_identity, find_item_name};
use crate::text::compute_digest;

/// How a path identifies an item that has no merge key or name.
#[derive(Clone, Copy)]
pub enum UnnamedItems {
    ByContent,
    /// All such items of a list are equal.
    Anonymous,
}

pub struct ItemPaths<'o> {
    object: &'o Json<'o>,
    unnamed_items: UnnamedItems,
    /// By the path of the list and the indexes, because one large item can contain many violations.
    item_components: BTreeMap<(String, Vec<usize>), String>,
    /// The last path that ended in an item. The violations of one list are consecutive.
    last_list: Option<FormattedList<'o>>,
}

struct FormattedList<'o> {
    item_path: FieldPath,
    text: String,
    key: String,
    value: &'o Json<'o>,
}

impl<'o> ItemPaths<'o> {
    pub fn new(object: &'o Json<'o>, unnamed_items: UnnamedItems) -> Self {
        ItemPaths { object, unnamed_items, item_components: BTreeMap::new(), last_list: None }
    }

    pub fn format_path(&mut self, path: &FieldPath) -> String {
        if let Some(list) = &self.last_list
            && let Some(index) = path.find_sibling_index(&list.item_path)
        {
            let item = list.value.get_child(&PathSegment::Index(index));
            return [&*list.text, &format_item(&list.key, item, self.unnamed_items)].concat();
        }
        let (mut text, mut indexes) = (String::new(), Vec::new());
        let (mut value, mut list_key) = (self.object, Cow::Borrowed(""));
        let mut segments = path.iter_segments().peekable();
        while let Some(segment) = segments.next() {
            let parent = value;
            value = parent.get_child(&segment);
            match segment {
                PathSegment::Key(key) => {
                    push_key(&mut text, &key);
                    list_key = key;
                }
                PathSegment::Index(_) if segments.peek().is_none() => {
                    self.last_list = Some(FormattedList {
                        item_path: path.clone(),
                        text: text.clone(),
                        key: list_key.to_string(),
                        value: parent,
                    });
                    text += &format_item(&list_key, value, self.unnamed_items);
                }
                PathSegment::Index(index) => {
                    indexes.push(index);
                    let component = self.item_components.entry((text.clone(), indexes.clone()));
                    text += component.or_insert_with(|| format_item(&list_key, value, self.unnamed_items));
                }
            }
        }
        text
    }
}

/// The component for an item of the list `list_key`.
pub fn format_item(list_key: &str, item: &Json, unnamed_items: UnnamedItems) -> String {
    let identity = match unnamed_items {
        UnnamedItems::ByContent => build_item_identity(list_key, item),
        UnnamedItems::Anonymous => find_item_name(list_key, item).unwrap_or_default(),
    };
    ["[", &compute_digest(&identity)].concat()
}

/// The length prefix keeps the components unambiguous.
pub fn push_key(path: &mut String, key: &str) {
    path.push_str(key.len().format_into(&mut NumBuffer::new()));
    path.push(':');
    path.push_str(key);
}
