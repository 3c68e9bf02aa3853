//! A certificate authority, run by `openssl ca`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::tool;

const SETTINGS: &str = "[ca]
default_ca = main
[main]
certificate = ca.crt
private_key = ca.key
database = index.txt
new_certs_dir = .
crlnumber = crlnumber
rand_serial = yes
unique_subject = no
copy_extensions = copy
preserve = yes
default_md = default
default_days = 365
default_crl_days = 365
policy = any
[any]
organizationName = optional
commonName = optional
";

/// An authority with a folder of its own. Its failures panic, as suits a test.
///
/// Arguments for `openssl` are given as one text, split at spaces. Extensions are lines of an
/// `openssl` configuration.
pub struct Ca {
    home: PathBuf,
}

impl Ca {
    /// The arguments of `openssl genpkey` for a P-256 key.
    pub const P256: &str = "-algorithm EC -pkeyopt ec_paramgen_curve:P-256";
    /// The extensions of an ordinary authority.
    pub const AUTHORITY: &str =
        "basicConstraints = critical,CA:TRUE\nkeyUsage = critical,keyCertSign,cRLSign";

    /// A root with a subject such as `/CN=Root`, or `None` if `openssl` is not installed.
    pub fn root(home: PathBuf, subject: &str, key: &str) -> Option<Self> {
        tool("openssl")?;
        let root = Self::uncertified(home, subject, key);
        let request = root.home.join("ca.csr");
        root.issue_with(&request, &root.certificate(), "-selfsign -days 3650", Self::AUTHORITY);
        Some(root)
    }

    /// An authority that this one certifies, whether or not the extensions make it one.
    #[must_use]
    pub fn below(&self, home: PathBuf, subject: &str, key: &str, extensions: &str) -> Self {
        let below = Self::uncertified(home, subject, key);
        self.issue_with(&below.home.join("ca.csr"), &below.certificate(), "", extensions);
        below
    }

    /// The file of its certificate.
    pub fn certificate(&self) -> PathBuf {
        self.home.join("ca.crt")
    }

    /// Certifies a request as it stands, for a year.
    pub fn issue(&self, request: &Path, certificate: &Path) {
        self.issue_with(request, certificate, "", "");
    }

    /// The same, with more arguments for `openssl ca` and with extensions.
    pub fn issue_with(&self, request: &Path, certificate: &Path, more: &str, extensions: &str) {
        let mut command = self.openssl(&format!("ca -config ca.cnf -batch {more}"));
        if !extensions.is_empty() {
            fs::write(self.home.join("extensions.cnf"), extensions).unwrap();
            command.args(["-extfile", "extensions.cnf"]);
        }
        run(command.arg("-in").arg(request).arg("-out").arg(certificate));
    }

    /// Records a revocation, for a reason such as `keyCompromise` or `superseded`.
    pub fn revoke(&self, certificate: &Path, reason: &str) {
        let arguments = format!("ca -config ca.cnf -crl_reason {reason} -revoke");
        run(self.openssl(&arguments).arg(certificate));
    }

    /// Forgets every certificate that it has issued or revoked.
    pub fn forget(&self) {
        fs::write(self.home.join("index.txt"), "").unwrap();
    }

    /// Writes its next CRL.
    pub fn write_crl(&self, crl: &Path, more: &str) {
        run(self.openssl(&format!("ca -config ca.cnf -gencrl {more} -out")).arg(crl));
    }

    /// Runs `openssl` in its folder, and returns what that prints.
    pub fn run(&self, arguments: &str) -> String {
        run(&mut self.openssl(arguments))
    }

    fn uncertified(home: PathBuf, subject: &str, key: &str) -> Self {
        fs::create_dir_all(&home).unwrap();
        fs::write(home.join("ca.cnf"), SETTINGS).unwrap();
        fs::write(home.join("crlnumber"), "01\n").unwrap();
        let ca = Self { home };
        ca.forget();
        ca.run(&format!("genpkey {key} -out ca.key"));
        run(ca.openssl("req -new -key ca.key -out ca.csr -subj").arg(subject));
        ca
    }

    fn openssl(&self, arguments: &str) -> Command {
        let mut command = Command::new("openssl");
        command.current_dir(&self.home).args(arguments.split_whitespace());
        command
    }
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
