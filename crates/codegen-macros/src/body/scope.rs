//! The locals, items and labels that are visible at a point of the body.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Item, Lifetime};

use super::number;

#[derive(Default)]
pub struct Scope {
    /// Every local of the function, and whether it is mutable.
    locals: Vec<(Ident, bool)>,
    visible: Vec<usize>,
    /// The items of each enclosing block, outermost first.
    items: Vec<Vec<Item>>,
    targets: Vec<Target>,
    target_count: usize,
}

/// Something that `break` can leave.
struct Target {
    id: usize,
    label: Option<Ident>,
    is_loop: bool,
}

pub struct Mark {
    visible: usize,
    items: usize,
    targets: usize,
}

impl Scope {
    pub fn mark(&self) -> Mark {
        Mark { visible: self.visible.len(), items: self.items.len(), targets: self.targets.len() }
    }

    pub fn restore(&mut self, mark: Mark) {
        self.visible.truncate(mark.visible);
        self.items.truncate(mark.items);
        self.targets.truncate(mark.targets);
    }

    pub fn declare(&mut self, name: &Ident, mutable: bool) -> usize {
        self.locals.push((name.clone(), mutable));
        self.visible.push(self.locals.len() - 1);
        self.locals.len() - 1
    }

    /// The local of this name that was declared after `mark`.
    pub fn declared_since(&self, mark: &Mark, name: &Ident) -> Option<usize> {
        self.visible[mark.visible..].iter().copied().find(|&id| self.locals[id].0.unraw() == name.unraw())
    }

    /// A constant expression for the number of the local that `name` means here.
    pub fn resolve(&self, name: &Ident) -> Option<TokenStream> {
        let named = |id: &&usize| self.locals[**id].0.unraw() == name.unraw();
        let candidates: Vec<usize> = self.visible.iter().filter(named).copied().collect();
        match candidates[..] {
            [] => None,
            [only] => Some(number(only)),
            // Under `macro_rules!` equal names can be different variables, and only rustc can tell.
            _ => {
                let names = candidates.iter().map(|&id| &self.locals[id].0);
                let ids = candidates.iter().map(|&id| number(id));
                Some(quote!({ #(#[allow(unused_variables)] let #names = #ids;)* #name }))
            }
        }
    }

    pub fn local_table(&self) -> TokenStream {
        let rows = self.locals.iter().map(|(name, mutable)| {
            let name = name.unraw().to_string();
            quote!((#name, #mutable))
        });
        quote!(&[#(#rows),*])
    }

    pub fn add_items(&mut self, items: Vec<Item>) {
        if !items.is_empty() {
            self.items.push(items);
        }
    }

    /// Facts are recorded outside the body, so they need their own copy of its `use` and `const` items.
    pub fn with_items(&self, code: TokenStream) -> TokenStream {
        self.items.iter().rfold(code, |code, items| quote!({ #(#[allow(warnings)] #items)* #code }))
    }

    pub fn has_label(&self, label: &Lifetime) -> bool {
        self.target(Some(label)).is_some()
    }

    pub fn add_target(&mut self, label: Option<&Lifetime>, is_loop: bool) -> TokenStream {
        let id = self.target_count;
        self.target_count += 1;
        self.targets.push(Target { id, label: label.map(|label| label.ident.unraw()), is_loop });
        number(id)
    }

    pub fn target(&self, label: Option<&Lifetime>) -> Option<TokenStream> {
        let found = self.targets.iter().rfind(|target| match label {
            Some(label) => target.label == Some(label.ident.unraw()),
            None => target.is_loop,
        });
        found.map(|target| number(target.id))
    }
}
