use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, PoisonError, Weak},
};

/// A value for each key, which lives for as long as someone holds it.
pub(crate) struct WeakMap<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K, V> Default for WeakMap<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash + Copy, V: Default> WeakMap<K, V> {
    pub fn get(&self, key: K) -> Arc<V> {
        let mut map = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        map.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            map.retain(|_, value| value.strong_count() > 0);
            let value = Arc::default();
            map.insert(key, Arc::downgrade(&value));
            value
        })
    }

    pub fn entries(&self) -> Vec<(K, Arc<V>)> {
        let map = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        map.iter()
            .filter_map(|(key, value)| Some((*key, value.upgrade()?)))
            .collect()
    }
}
