//! The models of the handle table.

use std::collections::HashSet;
use std::rc::Rc;

use loom::thread::{JoinHandle, spawn};

use crate::handle::{HandleTable, Tag};

type Table = HandleTable<&'static str>;
type Handle = *mut ();

/// A table with one object.
fn start() -> (Rc<Table>, Handle) {
    let table = Rc::new(Table::new(Tag::Event));
    let old = table.insert("old");
    (table, old)
}

fn beside<T: 'static>(
    table: &Rc<Table>,
    work: impl FnOnce(&Table) -> T + 'static,
) -> JoinHandle<T> {
    let table = table.clone();
    spawn(move || work(&table))
}

/// A slot that was freed twice would be given to two objects.
fn assert_sound(table: &Table) {
    let names = ["a", "b", "c"];
    let handles: [Handle; 3] = names.map(|name| table.insert(name));
    assert_eq!(HashSet::from(handles).len(), 3);
    assert_eq!(handles.map(|handle| table.get(handle)), names.map(Some));
}

pub(crate) fn of_two_that_destroy_a_handle_one_succeeds() {
    let (table, old) = start();
    let other = beside(&table, move |table| table.remove(old));
    assert_eq!(table.remove(old).xor(other.join().unwrap()), Some("old"));
    assert_sound(&table);
}

pub(crate) fn a_stale_handle_never_finds_the_next_object_of_its_slot() {
    let (table, old) = start();
    let user = beside(&table, move |table| [table.get(old), table.get(old)]);
    let maker = beside(&table, |table| table.insert::<()>("new"));
    assert_eq!(table.remove(old), Some("old"));
    let seen = user.join().unwrap();
    assert!(matches!(seen, [Some("old"), Some("old") | None] | [None, None]), "it found {seen:?}");
    let new = maker.join().unwrap();
    assert_eq!([table.remove(old), table.get(new)], [None, Some("new")]);
    assert_sound(&table);
}

pub(crate) fn a_sweep_and_a_destroy_free_each_slot_once() {
    let (table, old) = start();
    let other = beside(&table, move |table| (table.remove(old), table.insert::<()>("new")));
    let mut swept = table.remove_where(|&name| name == "old");
    let (removed, new) = other.join().unwrap();
    swept.extend(removed);
    assert_eq!((swept, table.get(new)), (vec!["old"], Some("new")));
    assert_sound(&table);
}
