//! The names and the hash tables by which a loader finds a code object's symbols. Sizes and orders are lld's.

use super::image::{Strings, Symbol};

/// The second bit of the Bloom filter comes from this far up in the hash.
const BLOOM_SHIFT: u32 = 26;

pub struct Exports<'a> {
    /// In the order of the table, after its empty first entry, and with their names' offsets in `names`.
    pub symbols: Vec<Symbol<'a>>,
    pub names: Strings,
}

impl<'a> Exports<'a> {
    pub fn new(symbols: impl Iterator<Item = Symbol<'a>>) -> Self {
        let mut names = Strings::default();
        let mut symbols: Vec<_> = symbols.map(|symbol| symbol.named_in(&mut names)).collect();
        let buckets = gnu_buckets(symbols.len());
        symbols.sort_by_key(|symbol| gnu_hash(symbol.name) % buckets);
        Self { symbols, names }
    }

    pub fn gnu_hash_table(&self) -> Vec<u8> {
        let hashes: Vec<_> = self.symbols.iter().map(|symbol| gnu_hash(symbol.name)).collect();
        let count = gnu_buckets(hashes.len());
        let mut bloom = vec![0u64; (hashes.len() * 12 / 64 + 1).next_power_of_two()];
        let (mut buckets, words) = (vec![0; count as usize], bloom.len());
        for (index, hash) in hashes.iter().enumerate().rev() {
            bloom[*hash as usize / 64 % words] |= 1 << (hash % 64) | 1 << (hash >> BLOOM_SHIFT);
            buckets[(hash % count) as usize] = index as u32 + 1;
        }
        let ends_bucket = |index: usize| hashes.get(index + 1).is_none_or(|next| next % count != hashes[index] % count);
        let chains = hashes.iter().enumerate().map(|(index, hash)| hash & !1 | u32::from(ends_bucket(index)));
        let bloom = bloom.into_iter().flat_map(|word| [word as u32, (word >> 32) as u32]);
        let header = [count, 1, words as u32, BLOOM_SHIFT];
        header.into_iter().chain(bloom).chain(buckets).chain(chains).flat_map(u32::to_le_bytes).collect()
    }

    pub fn hash_table(&self) -> Vec<u8> {
        let count = self.symbols.len() as u32 + 1;
        let (mut buckets, mut chains) = (vec![0; count as usize], vec![0]);
        for (index, symbol) in (1..).zip(&self.symbols) {
            chains.push(std::mem::replace(&mut buckets[(sysv_hash(symbol.name) % count) as usize], index));
        }
        [count, count].into_iter().chain(buckets).chain(chains).flat_map(u32::to_le_bytes).collect()
    }
}

fn gnu_buckets(symbols: usize) -> u32 {
    (symbols as u32 / 4).max(1)
}

fn gnu_hash(name: &str) -> u32 {
    name.bytes().fold(5381, |hash: u32, byte| hash.wrapping_mul(33).wrapping_add(byte.into()))
}

fn sysv_hash(name: &str) -> u32 {
    name.bytes().fold(0, |hash: u32, byte| {
        let sum = (hash << 4).wrapping_add(byte.into());
        (sum ^ (sum >> 24 & 0xf0)) & 0x0fff_ffff
    })
}
