//! Where a local run may connect to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// `PLANLOOP_RUN_NETWORK` and `PLANLOOP_RUN_PRIVATE_HOSTS` together.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Network {
    pub egress: Egress,
    pub mirrors: Vec<Mirror>,
}

/// A host and a port that may be reached, whatever its address.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mirror {
    host: String,
    port: u16,
}

impl std::str::FromStr for Mirror {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (host, port) = text.trim().rsplit_once(':')?;
            Some(Self {
                host: url::Host::parse(host)
                    .ok()
                    .filter(|_| !host.contains('*'))?
                    .to_string(),
                port: port.parse().ok()?,
            })
        };
        parse().ok_or("list mirrors as host:port, such as nexus.internal:8081")
    }
}

impl Network {
    pub fn is_off(&self) -> bool {
        self.egress == Egress::Off && self.mirrors.is_empty()
    }

    pub fn is_mirror(&self, host: &str, port: u16) -> bool {
        let host = host.trim_end_matches('.');
        self.mirrors
            .iter()
            .any(|mirror| mirror.port == port && mirror.host.eq_ignore_ascii_case(host))
    }

    /// For a model.
    pub fn describe(&self) -> String {
        let mirrors = self
            .mirrors
            .iter()
            .map(|Mirror { host, port }| format!("{host}:{port}"));
        match (&self.egress, mirrors.collect::<Vec<_>>().join(", ")) {
            (egress, none) if none.is_empty() => egress.describe(),
            (Egress::Off, mirrors) => format!("only {mirrors}, through a proxy."),
            (egress, mirrors) => format!("{} Also {mirrors}.", egress.describe()),
        }
    }
}

/// The value of `PLANLOOP_RUN_NETWORK`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Egress {
    Off,
    Public,
    /// Only these hosts, and only at public addresses. `*.example.com` stands for its subdomains.
    Hosts(Vec<String>),
}

impl std::str::FromStr for Egress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let hosts: Vec<_> = text
            .split(',')
            .map(|host| host.trim().to_ascii_lowercase())
            .collect();
        let is_host = |host: &String| {
            let name = host.strip_prefix("*.").unwrap_or(host);
            name.contains('.')
                && name
                    .bytes()
                    .all(|b| b.is_ascii_alphanumeric() || b"-.".contains(&b))
        };
        match text {
            "off" => Ok(Self::Off),
            "public" => Ok(Self::Public),
            _ if hosts.iter().all(is_host) => Ok(Self::Hosts(hosts)),
            _ => Err("use public, off, or a list of hosts such as example.com,*.example.org"),
        }
    }
}

impl Egress {
    fn describe(&self) -> String {
        match self {
            Self::Off => "none. Nothing can be downloaded or installed.".into(),
            Self::Public => "public hosts on ports 80 and 443, through a proxy.".into(),
            Self::Hosts(hosts) => format!("only {}, through a proxy.", hosts.join(", ")),
        }
    }

    pub fn allows(&self, host: &str) -> bool {
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        let covers = |pattern: &String| {
            pattern
                .strip_prefix('*')
                .map_or(*pattern == host, |suffix| host.ends_with(suffix))
        };
        match self {
            Self::Off => false,
            Self::Public => true,
            Self::Hosts(patterns) => patterns.iter().any(covers),
        }
    }
}

/// Whether an address is on the public internet, and not this machine, its network or a cloud's metadata service.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let special = matches!(
        address.octets(),
        [0 | 10 | 127 | 224.., ..]
            | [100, 64..=127, ..]
            | [169, 254, ..]
            | [172, 16..=31, ..]
            | [192, 168, ..]
            | [192, 0, 0 | 2, _]
            | [192, 88, 99, _]
            | [198, 18 | 19, ..]
            | [198, 51, 100, _]
            | [203, 0, 113, _]
            // Azure's platform services, which sit at a public number.
            | [168, 63, 129, 16]
    );
    !special
}

/// Only global unicast, less the ranges that tunnel to IPv4 and those kept for documentation.
fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x2002, ..] | [0x3fff, 0..=0xfff, ..] => false,
        [first, ..] => (0x2000..=0x3fff).contains(&first),
    }
}
