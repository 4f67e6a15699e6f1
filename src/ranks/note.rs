//! The small message with which a rank announces a call, a failure or its end.

/// Every note takes this many bytes, so that a receiver needs no length.
pub(super) const BYTES: usize = 1024;
pub(super) const MAX_PAYLOAD: usize = 320;

const HEADER_WORDS: usize = 7;
const HEADER_BYTES: usize = HEADER_WORDS * size_of::<u64>();
const MAX_TEXT: usize = BYTES - HEADER_BYTES - MAX_PAYLOAD;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Call,
    /// The sender's communicator is broken, and the text says why.
    Failure,
    /// The sender will post nothing more.
    End,
}

#[derive(Clone, Default)]
pub(super) struct Note {
    pub kind: Kind,
    /// The sender's rank in the world.
    pub from: usize,
    /// For a call: its group, how many calls that group has made, and a hash of all that its ranks must agree on.
    pub group: u64,
    pub number: u64,
    pub fingerprint: u64,
    pub payload: Vec<u8>,
    /// What the sender is doing, or what has happened to it, for other ranks' errors.
    pub text: String,
}

impl Note {
    /// A long text is cut short.
    pub fn to_bytes(&self) -> Box<[u8; BYTES]> {
        assert!(self.payload.len() <= MAX_PAYLOAD, "a note's payload is too long");
        let text = &self.text.as_bytes()[..self.text.len().min(MAX_TEXT)];
        let (payload_len, text_len) = (self.payload.len() as u64, text.len() as u64);
        let header: [u64; HEADER_WORDS] = [
            self.kind as u64,
            self.from as u64,
            self.group,
            self.number,
            self.fingerprint,
            payload_len,
            text_len,
        ];
        let mut bytes = [bytemuck::bytes_of(&header), &self.payload, text].concat();
        bytes.resize(BYTES, 0);
        bytes.try_into().expect("it has been resized")
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let (header, rest) = bytes.split_at(HEADER_BYTES);
        let [kind, from, group, number, fingerprint, payload_len, text_len]: [u64; HEADER_WORDS] =
            bytemuck::pod_read_unaligned(header);
        let (payload, rest) = rest.split_at(payload_len as usize);
        Self {
            kind: [Kind::Call, Kind::Failure, Kind::End][kind as usize],
            from: from as usize,
            group,
            number,
            fingerprint,
            payload: payload.into(),
            text: String::from_utf8_lossy(&rest[..text_len as usize]).into(),
        }
    }
}
