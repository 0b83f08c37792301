//! Which modules of a crate use which, read from its source.
//!
//! Every path counts: in imports, types, expressions and the arguments and bodies of macros. A path is followed through
//! imports, globs and re-exports to the module that defines its item. Code under `#[cfg(test)]` is left out. A method
//! call names no module, so it is not seen.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::Context;
use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree};

/// The names of a module and of those around it, outermost first. The crate's root has none.
pub type ModulePath = Vec<String>;

pub struct Use {
    pub from: ModulePath,
    pub to: ModulePath,
    /// `file:line`
    pub place: String,
}

pub struct Crate(BTreeMap<ModulePath, Module>);

#[derive(Default)]
struct Module {
    file: String,
    items: BTreeSet<String>,
    /// Each imported name, with its path. An import within a function counts for its whole module.
    imports: Vec<(String, Vec<String>)>,
    globs: Vec<Vec<String>>,
    mentions: Vec<Mention>,
}

struct Mention {
    path: Vec<String>,
    line: usize,
    is_import: bool,
}

/// What a path stands for.
#[derive(Clone)]
struct Meaning {
    /// The module that it names, or that defines the item that it names.
    module: ModulePath,
    is_item: bool,
    /// The modules whose re-exports led there.
    through: Vec<ModulePath>,
}

/// The look-ups in progress, each a module and a name. Globs may refer to each other.
type Pending = Vec<(ModulePath, String)>;

impl Crate {
    /// `root` is the path of `lib.rs` within the checkout.
    pub fn read(checkout: &Path, root: &Path) -> anyhow::Result<Crate> {
        let mut source = Crate(BTreeMap::new());
        source.read_file(checkout, root, root.parent().unwrap_or(root), Vec::new())?;
        Ok(source)
    }

    pub fn top_modules(&self) -> Vec<&str> {
        self.0.keys().filter(|path| path.len() == 1).map(|path| path[0].as_str()).collect()
    }

    pub fn uses(&self) -> Vec<Use> {
        let mut uses = Vec::new();
        for (from, module) in &self.0 {
            // The root imports names in order to export them. Where it uses one, that is a mention of its own.
            for mention in module.mentions.iter().filter(|mention| !(mention.is_import && from.is_empty())) {
                for meaning in self.resolve(from, &mention.path, &mut Pending::new()) {
                    // Outside an import, a lone name that fits a module is a variable's.
                    if !meaning.is_item && (!mention.is_import || meaning.module.is_empty()) {
                        continue;
                    }
                    let through = meaning.through.into_iter().filter(|module| !module.is_empty());
                    for to in through.chain([meaning.module]).filter(|to| to != from) {
                        uses.push(Use { from: from.clone(), to, place: format!("{}:{}", module.file, mention.line) });
                    }
                }
            }
        }
        uses
    }

    /// `folder` is where the module's children have their files.
    fn read_file(&mut self, checkout: &Path, file: &Path, folder: &Path, path: ModulePath) -> anyhow::Result<()> {
        let text =
            fs::read_to_string(checkout.join(file)).with_context(|| format!("cannot read {}", file.display()))?;
        let syntax = syn::parse_file(&text).with_context(|| format!("cannot parse {}", file.display()))?;
        self.add(checkout, file, folder, path, &syntax.items)
    }

    fn add(
        &mut self,
        checkout: &Path,
        file: &Path,
        folder: &Path,
        path: ModulePath,
        items: &[Item],
    ) -> anyhow::Result<()> {
        let module = self.0.entry(path.clone()).or_default();
        module.file = file.display().to_string();
        module.items.extend(items.iter().filter_map(defined_name).map(Ident::to_string));
        items.iter().for_each(|item| module.visit_item(item));
        for item in items {
            let Item::Mod(child) = item else { continue };
            if is_for_tests(&child.attrs) {
                continue;
            }
            let name = child.ident.to_string();
            let (folder, path) = (folder.join(name.trim_start_matches("r#")), [&path[..], &[name]].concat());
            if let Some((_, items)) = &child.content {
                self.add(checkout, file, &folder, path, items)?;
            } else {
                let beside = folder.with_extension("rs");
                let file = if checkout.join(&beside).exists() { beside } else { folder.join("mod.rs") };
                self.read_file(checkout, &file, &folder, path)?;
            }
        }
        Ok(())
    }

    /// A name can stand for both a module and a function. A path into another crate stands for nothing.
    fn resolve(&self, from: &ModulePath, path: &[String], pending: &mut Pending) -> Vec<Meaning> {
        let mut meanings = vec![Meaning { module: from.clone(), is_item: false, through: Vec::new() }];
        for (index, name) in path.iter().enumerate() {
            let mut next = Vec::new();
            for mut meaning in meanings {
                match name.as_str() {
                    _ if meaning.is_item => {}
                    "self" => {}
                    "crate" => meaning.module.clear(),
                    "super" => drop(meaning.module.pop()),
                    _ => {
                        let mut found = self.look_up(&meaning.module, name, pending);
                        if found.is_empty() && index > 0 && pending.is_empty() {
                            // A macro defines it, or it is a re-export from another crate.
                            found.push(Meaning { module: meaning.module.clone(), is_item: true, through: Vec::new() });
                        }
                        if index + 1 < path.len() && found.iter().any(|one| !one.is_item) {
                            found.retain(|one| !one.is_item);
                        }
                        found.iter_mut().for_each(|one| one.through.extend_from_slice(&meaning.through));
                        next.extend(found);
                        continue;
                    }
                }
                next.push(meaning);
            }
            meanings = next;
        }
        meanings
    }

    fn look_up(&self, within: &ModulePath, name: &str, pending: &mut Pending) -> Vec<Meaning> {
        let (module, key) = (&self.0[within], (within.clone(), name.to_owned()));
        let child = [&within[..], &[name.to_owned()]].concat();
        let mut found = Vec::new();
        if self.0.contains_key(&child) {
            found.push(Meaning { module: child, is_item: false, through: Vec::new() });
        }
        if module.items.contains(name) {
            found.push(Meaning { module: within.clone(), is_item: true, through: Vec::new() });
        }
        if pending.contains(&key) {
            return found;
        }
        pending.push(key);
        let defined = found.len();
        let imports: Vec<_> = module.imports.iter().filter(|(imported, _)| imported == name).collect();
        for (_, path) in &imports {
            let target = self.resolve(within, path, pending);
            if target.is_empty() && path.len() > 1 {
                // An item that a macro defines is in no list.
                let parents = self.resolve(within, &path[..path.len() - 1], pending);
                found.extend(parents.into_iter().map(|parent| Meaning { is_item: true, ..parent }));
            }
            found.extend(target);
        }
        if found.is_empty() && imports.is_empty() {
            for glob in &module.globs {
                for source in self.resolve(within, glob, pending).into_iter().filter(|source| !source.is_item) {
                    found.extend(self.look_up(&source.module, name, pending));
                }
            }
        }
        pending.pop();
        found[defined..].iter_mut().for_each(|meaning| meaning.through.push(within.clone()));
        found
    }
}

impl Module {
    fn import(&mut self, mut path: Vec<String>, tree: &UseTree, line: usize) {
        let (last, name) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(path, &step.tree, line);
            }
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.import(path.clone(), tree, line)),
            UseTree::Glob(_) => {
                self.globs.push(path.clone());
                return self.mentions.push(Mention { path, line, is_import: true });
            }
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        if last != "self" {
            path.push(last.to_string());
        }
        self.imports.extend(name.or(path.last().cloned()).map(|name| (name, path.clone())));
        self.mentions.push(Mention { path, line, is_import: true });
    }

    /// Finds the paths among tokens that only a macro gives a meaning.
    fn scan(&mut self, tokens: TokenStream) {
        let is = |token: &TokenTree, mark: char| matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark);
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = after;
            match first {
                TokenTree::Group(group) => self.scan(group.stream()),
                TokenTree::Ident(name) => {
                    let mut path = vec![name.to_string()];
                    while let [colon, second_colon, TokenTree::Ident(next), after @ ..] = rest
                        && is(colon, ':')
                        && is(second_colon, ':')
                    {
                        path.push(next.to_string());
                        rest = after;
                    }
                    // A lone word in lower case is more likely a variable or a field than an item.
                    if path.len() > 1 || path[0].starts_with(char::is_uppercase) {
                        self.mentions.push(Mention { path, line: name.span().start().line, is_import: false });
                    }
                }
                _ => {}
            }
        }
    }
}

impl Visit<'_> for Module {
    /// A child is a module of its own.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    /// `pub(super)` uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_attribute(&mut self, _: &Attribute) {}

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if item.leading_colon.is_none() && !is_for_tests(&item.attrs) {
            self.import(Vec::new(), &item.tree, item.use_token.span.start().line);
        }
    }

    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        if !is_for_tests(&item.attrs) {
            visit::visit_item_fn(self, item);
        }
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if !is_for_tests(&item.attrs) {
            visit::visit_item_impl(self, item);
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.scan(call.tokens.clone());
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if let (None, Some(first)) = (path.leading_colon, path.segments.first()) {
            let names = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
            self.mentions.push(Mention { path: names, line: first.ident.span().start().line, is_import: false });
        }
        visit::visit_path(self, path);
    }
}

fn defined_name(item: &Item) -> Option<&Ident> {
    match item {
        Item::Const(item) => Some(&item.ident),
        Item::Enum(item) => Some(&item.ident),
        Item::Fn(item) => Some(&item.sig.ident),
        Item::Macro(item) => item.ident.as_ref(),
        Item::Static(item) => Some(&item.ident),
        Item::Struct(item) => Some(&item.ident),
        Item::Trait(item) => Some(&item.ident),
        Item::Type(item) => Some(&item.ident),
        Item::Union(item) => Some(&item.ident),
        _ => None,
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let mut conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.any(|condition| condition.parse_args::<Ident>().is_ok_and(|name| name == "test"))
}
