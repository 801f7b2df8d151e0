//! Paged lists.

use kube::Error;
use kube::api::{ListParams, ObjectList};

/// The page size of each attempt. As in client-go, the last is unpaged, so it cannot expire.
const PAGE_SIZES: [Option<u32>; 3] = [Some(500), Some(500), None];

/// Returns the item count and the items that `keep` maps to `Some`. Restarts if the continue token expires.
pub async fn list_pages<Item: Clone, Kept>(
    mut params: ListParams,
    fetch_page: impl AsyncFn(&ListParams) -> Result<ObjectList<Item>, Error>,
    keep: impl Fn(Item) -> Option<Kept>,
) -> Result<(usize, Vec<Kept>), Error> {
    let mut page_sizes = PAGE_SIZES.into_iter();
    params.limit = page_sizes.next().flatten();
    let (mut item_count, mut kept) = (0, Vec::new());
    loop {
        match fetch_page(&params).await {
            Ok(page) => {
                item_count += page.items.len();
                kept.extend(page.items.into_iter().filter_map(&keep));
                params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
                if params.continue_token.is_none() {
                    return Ok((item_count, kept));
                }
            }
            Err(Error::Api(status)) if status.code == 410 && params.continue_token.is_some() => {
                (params.limit, params.continue_token) = (page_sizes.next().flatten(), None);
                (item_count, kept) = (0, Vec::new());
            }
            Err(error) => return Err(error),
        }
    }
}
