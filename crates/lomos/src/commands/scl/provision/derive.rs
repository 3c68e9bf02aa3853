//! What a box's folder should hold: its configuration and the files that this names.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use lomos_config::site::Site;
use lomos_config::trust::Trust;
use lomos_config::{
    Checked, Draft, Mode, Planned, Ports, Published, Settings, Subscribed, TrustedKey, quoted,
    quoted_list,
};
use lomos_keys::KeyId;

use super::certificates::{BUNDLE, Certificates, FOLDER};
use super::home::{CONFIG, FROM_SITE_FILE, Home, TRUST};
use super::keyring::Trusted;
use super::keys::Unit;
use super::plan::{Bridge, Plan};

const AUTHORITIES: &str = "authorities.pem";

/// All that the folders are derived from.
pub struct Inputs<'a> {
    pub plan: &'a Plan<'a>,
    pub site: &'a Site,
    pub has_site_file: bool,
    pub ports: Ports,
    pub certificates: Option<&'a Certificates<'a>>,
    /// The keys of each bridge; empty if there are certificates.
    pub keyring: Vec<Vec<Trusted>>,
}

pub struct Derived {
    /// The configuration.
    pub text: String,
    /// The other files, by their paths in the folder.
    pub files: BTreeMap<String, String>,
}

/// The files of one folder, as they are collected.
struct Collected<'a> {
    home: &'a Home,
    revoked: BTreeSet<KeyId>,
    files: BTreeMap<String, String>,
    keys: Vec<TrustedKey>,
}

impl Inputs<'_> {
    /// The folder of a unit, and what `lomos check` will make of it.
    pub fn derive(&self, unit: &Unit, home: &Home) -> (Derived, Checked) {
        let bridge = &self.plan.bridges[unit.bridge];
        let revoked = &self.site.revoked | &bridge.rules.revoked;
        let mut collected = Collected { home, revoked, files: BTreeMap::new(), keys: Vec::new() };
        let mut draft = self.draft(unit, &mut collected);
        if !collected.revoked.is_empty() {
            let ids = collected.revoked.iter().map(KeyId::to_string);
            draft.settings.set("", "revoked", quoted_list(ids));
        }
        let mut signers = BTreeSet::from([bridge.stem.clone()]);
        signers.extend(draft.subscribe.iter().flat_map(|entry| entry.signers.clone()));
        let trust = self.trust(&signers, &mut draft.settings, &mut collected.files);
        let text = draft.to_string();
        let planned = Planned { keys: &collected.keys, trust: Some(&trust) };
        let checked =
            lomos_config::check_planned(text.as_bytes(), &home.path.join(CONFIG), planned);
        (Derived { text, files: collected.files }, checked)
    }

    fn draft(&self, unit: &Unit, collected: &mut Collected<'_>) -> Draft {
        let plan = self.plan;
        let bridge = &plan.bridges[unit.bridge];
        let place = plan.place(bridge);
        let rules = &bridge.rules;
        let published = |(id, flow)| plan.entry(bridge, id, [flow]).0;
        let mut publish: Vec<Published> = place.publishes.iter().map(published).collect();
        let subscribed = |(id, flows)| self.subscribed(bridge, id, flows, collected);
        let mut subscribe: Vec<_> = place.subscribes.iter().map(subscribed).collect();

        // A block that is sent to two addresses cannot lend both its name.
        let mut labels = HashSet::new();
        let streams = publish.iter_mut().map(|entry| &mut entry.stream);
        for stream in streams.chain(subscribe.iter_mut().map(|entry| &mut entry.stream)) {
            stream.label.take_if(|label| !labels.insert(label.clone()));
        }
        let flows =
            place.publishes.values().chain(place.subscribes.values().filter_map(|it| it.first()));
        let routed = flows.map(|&flow| &plan.flows[flow]).filter(|it| it.id().kind().is_routed());
        let mut udp_ports = rules.udp_ports.clone();
        udp_ports.extend(routed.filter_map(|flow| flow.udp_port));
        let key = rules.key.clone().unwrap_or_else(|| format!("{}.key", unit.name));
        Draft {
            heading: self.heading(&unit.name),
            ports: Ports { speed: bridge.speed, ..self.ports.clone() },
            key: (!publish.is_empty()).then(|| key.into()),
            default_mode: rules.default_mode.or(rules.mode).unwrap_or(Mode::Monitor),
            udp_ports: udp_ports.into_iter().collect(),
            settings: rules.settings.clone(),
            publish,
            subscribe,
        }
    }

    fn heading(&self, name: &str) -> String {
        match self.has_site_file {
            true => format!("The bridge of {name}, derived from its SCL file.\n{FROM_SITE_FILE}"),
            false => format!(
                "The bridge of {name}, derived from its SCL file.\n\
                 You may edit it: `lomos scl provision` then leaves it alone."
            ),
        }
    }

    fn subscribed(
        &self,
        bridge: &Bridge<'_>,
        id: &lomos_goose::StreamId,
        flows: &BTreeSet<usize>,
        collected: &mut Collected<'_>,
    ) -> Subscribed<PathBuf> {
        let (published, details) = self.plan.entry(bridge, id, flows);
        let mut keys = Vec::new();
        let mut signers = BTreeSet::new();
        for signer in self.plan.signers(bridge, flows) {
            match self.certificates {
                Some(_) => _ = signers.insert(self.plan.bridges[signer].stem.clone()),
                None => keys.extend(self.keyring[signer].iter().filter_map(|it| collected.add(it))),
            }
        }
        for details in &details {
            signers.extend(details.signers.iter().cloned());
            let copies = details.keys.iter().map(|it| Trusted::new(it.id.to_string(), &it.key));
            for path in copies.filter_map(|copy| collected.add(&copy)) {
                if !keys.contains(&path) {
                    keys.push(path);
                }
            }
        }
        let of_stream = details.iter().rev().find_map(|details| details.mode);
        Subscribed {
            stream: published.stream,
            mode: of_stream.or(bridge.rules.mode).unwrap_or(Mode::Monitor),
            keys,
            signers: signers.into_iter().collect(),
            construction: published.construction,
        }
    }

    /// Sets `[trust]` and adds its files. Gives what the box will read from them.
    fn trust(
        &self,
        signers: &BTreeSet<String>,
        settings: &mut Settings,
        files: &mut BTreeMap<String, String>,
    ) -> Trust {
        let of_site = &self.site.trust;
        if let Some(path) = &of_site.revoked_on_box {
            settings.set("trust", "revoked", quoted(path));
        }
        let Some(certificates) = self.certificates else { return Trust::default() };
        let (trust, bundle) = certificates.of_signers(signers);
        files.insert(AUTHORITIES.into(), certificates.authorities());
        settings.set("trust", "authorities", quoted_list([AUTHORITIES]));
        let folder = of_site.folder_on_box.as_deref();
        settings.set("trust", "folder", quoted(folder.unwrap_or(FOLDER)));
        if folder.is_none() {
            // An empty file would count as a damaged one, and the authorities do no harm there.
            let bundle = if bundle.is_empty() { certificates.authorities() } else { bundle };
            files.insert(BUNDLE.into(), bundle);
        }
        if of_site.here.enforce_expiry {
            settings.set("trust", "enforce-expiry", true);
        }
        trust
    }
}

impl Collected<'_> {
    /// Adds a copy of a key and gives its path, unless the key is revoked.
    fn add(&mut self, trusted: &Trusted) -> Option<PathBuf> {
        let Trusted { name, id, key, pem } = trusted;
        if self.revoked.contains(id) {
            return None;
        }
        let mut file = format!("{TRUST}/{name}.pub");
        // An edited configuration may name that file as revoked, so it must keep the key that it has.
        if self.home.is_edited() && self.home.has_other_key(&file, key) {
            file = format!("{TRUST}/{name}.{id}.pub");
        }
        if self.files.insert(file.clone(), pem.clone()).is_none() {
            let path = self.home.path.join(&file);
            self.keys.push(TrustedKey { path, id: *id, key: key.clone(), signer: None });
        }
        Some(file.into())
    }
}
