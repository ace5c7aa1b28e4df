use crate::egress::{Egress, is_public};

#[test]
fn only_public_addresses_are_public() {
    let special = "0.0.0.0 10.1.2.3 100.64.0.1 100.127.255.255 127.0.0.1 127.255.0.1 168.63.129.16 169.254.169.254 172.16.0.1 \
        172.31.255.255 192.0.0.8 192.0.2.1 192.168.1.1 198.18.0.1 203.0.113.9 224.0.0.1 255.255.255.255 :: ::1 ::ffff:127.0.0.1 \
        ::ffff:169.254.169.254 ::10.0.0.1 64:ff9b::a00:1 2001::1 2001:db8::1 2002:7f00:1:: fc00::1 fd00:ec2::254 fe80::1 ff02::1";
    let public = "1.1.1.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 ::ffff:8.8.8.8 2606:4700::1111";
    for (addresses, expected) in [(special, false), (public, true)] {
        for address in addresses.split_whitespace() {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[test]
fn a_list_of_hosts_covers_those_and_no_lookalikes() {
    let egress: Egress = "Example.com, *.example.org".parse().unwrap();
    let hosts = [
        "example.com",
        "EXAMPLE.com.",
        "a.example.org",
        "a.example.com",
        "example.org",
        "badexample.org",
        "example.com.evil.test",
    ];
    assert_eq!(
        hosts.map(|host| egress.allows(host)),
        [true, true, true, false, false, false, false]
    );
    assert!("none".parse::<Egress>().is_err());
}
