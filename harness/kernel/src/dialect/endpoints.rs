//! Says what a request to the gate asks for, by its method and its target: the path and any query.

use super::{Checkpoint, Dialect, Route};
use crate::ids::matches;

/// Where a verdict is asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Endpoint {
    pub checkpoint: usize,
    /// Which of the dialect's other forms it answers in.
    pub form: Option<usize>,
    pub is_get: bool,
}

impl Checkpoint {
    pub fn is_at(&self, target: &str) -> bool {
        is_at(&self.path, target)
    }
}

impl Dialect {
    /// The endpoint at this target, whatever the method.
    pub fn endpoint_at(&self, target: &str) -> Option<Endpoint> {
        let form = self.forms.iter().position(|form| form.endpoint_at(target).is_some());
        let checkpoint = match form.is_some() || self.is_batch_at(target) {
            true => self.checkpoints.len().checked_sub(1)?,
            false => self.checkpoints.iter().position(|checkpoint| checkpoint.is_at(target))?,
        };
        Some(Endpoint { checkpoint, form, is_get: false })
    }

    pub fn is_asked_by(&self, endpoint: Endpoint, method: &str) -> bool {
        takes(&self.in_form(endpoint.form).methods, method)
    }

    pub fn is_batch_at(&self, target: &str) -> bool {
        self.batch.as_ref().is_some_and(|path| is_at(path, target))
    }

    pub fn in_form(&self, form: Option<usize>) -> &Self {
        form.map_or(self, |form| &self.forms[form])
    }

    pub fn route(&self, method: &str, target: &str) -> Option<&Route> {
        self.routes.iter().find(|route| takes(&route.methods, method) && is_at(&route.path, target))
    }
}

fn takes(methods: &[String], method: &str) -> bool {
    methods.is_empty() || methods.iter().any(|own| own.eq_ignore_ascii_case(method))
}

/// The target may have more in its query than the pattern does, and in any order.
fn is_at(pattern: &str, target: &str) -> bool {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let fields =
        |query: &str| form_urlencoded::parse(query.as_bytes()).into_owned().collect::<Vec<_>>();
    let has = |(name, value): &(String, String)| {
        fields(query).iter().any(|it| it.0 == *name && matches(value, &it.1))
    };
    let with_query = |(own, wanted)| matches(own, path) && fields(wanted).iter().all(has);
    matches(pattern, path) || pattern.split_once('?').is_some_and(with_query)
}
