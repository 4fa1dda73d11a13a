"""A night in ten minutes: crawl 2,000 hosts, a fifth of them troubled, with real DNS and TLS and no proxy.

It runs in a network namespace of its own, which has only loopback. Linux only.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import trustme

from benchmarks.folders import scratch
from benchmarks.measure import YONGYAI, Usage, measure
from benchmarks.table import print_table
from benchmarks.troubled_hosts import Kind, kinds
from crawler.reasons import words
from crawler.settings import CrawlSettings
from tests.support import namespace
from tests.support.internet import Internet, paths_of

MAX_BYTES = 600e6
MAX_WALL_S = 600


def populate(internet: Internet, authority: trustme.CA, hosts: int) -> dict[str, Kind]:
    """Start the hosts, each a domain, in a shuffled order that is the same every time."""
    chosen = [kind for kind in kinds(authority) for _ in range(max(kind.hosts * hosts // 2000, 1))]
    random.Random(0).shuffle(chosen)
    named = {f"site{number}.test": kind for number, kind in enumerate(chosen)}
    for name, kind in named.items():
        kind.start(internet, name)
    return named


def options_for(workspace: Path, scope: str = "seeds") -> tuple[object, ...]:
    """The default settings, whatever settings file lies about, but with loopback allowed."""
    workspace.mkdir(exist_ok=True)
    (settings := workspace / "yongyai.toml").touch()
    return "-d", workspace, "--config", settings, "--scope", scope, "--allow-private"


def seed_fates(workspace: Path) -> list[dict[str, str]]:
    status = YONGYAI, "status", "-d", workspace, "--section", "seeds", "--limit", "0", "--json"
    return json.loads(subprocess.check_output(status))["rows"]


def crawl(folder: Path, hosts: dict[str, Kind]) -> Usage:
    (seeds := folder / "seeds.txt").write_text("\n".join(kind.seed.format(n) for n, kind in hosts.items()))
    return measure((YONGYAI, "crawl", "--no-build", *options_for(folder), seeds))


def check_hosts(internet: Internet, hosts: dict[str, Kind], fates: list[dict[str, str]]) -> list[str]:
    """Print how each kind fared, and return what is wrong."""
    asked = defaultdict(list)
    for exchange in internet.log:
        asked[exchange.host.removeprefix("www.")].append(exchange.path)
    said = {fate["name"].split("/")[2]: re.split("; |, at ", fate["detail"])[0] for fate in fates}
    faults = [f"status lists {len(fates):,} seeds of {len(hosts):,}"] * (len(fates) != len(hosts))
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for name, kind in hosts.items():
        missed = set(paths_of(kind.pages)[: kind.pages]) - set(asked[name])
        is_right = said.get(name) == ": ".join(filter(None, (kind.outcome, words(kind.reason))))
        counts[kind.name].update(
            hosts=1, requests=len(asked[name]), due=kind.pages, missed=len(missed), right=is_right
        )
        faults += [f"{kind.name}: pages were not fetched"] * bool(missed)
        faults += [f"{kind.name}: status says {said.get(name)}"] * (not is_right)
    columns = {
        "hosts": "hosts",
        "requests": "requests",
        "due": "pages due",
        "missed": "pages missed",
        "right": "right in status",
    }
    rows = {
        kind: {title: f"{count[key]:,}" for key, title in columns.items()}
        for kind, count in sorted(counts.items(), key=lambda item: -item[1]["hosts"])
    }
    print_table(f"{len(hosts):,} hosts, with the default politeness.", rows)
    return faults


def night(count: int) -> list[str]:
    with scratch() as folder, Internet() as internet:
        authority = trustme.CA()
        authority.cert_pem.write_to_path(trusted := folder / "authority.pem")
        os.environ["SSL_CERT_FILE"] = str(trusted)
        hosts = populate(internet, authority, count)
        usage, fates = crawl(folder, hosts), seed_fates(folder)
    faults = check_hosts(internet, hosts, fates)
    gaps_s, delay_s = internet.gaps_s(), CrawlSettings().delay
    violations = sum(gap_s < delay_s for gap_s in gaps_s)
    healthy = {name for name, kind in hosts.items() if kind.name.startswith("healthy")}
    healthy_s = max(each.end for each in internet.log if each.host in healthy) - internet.log[0].start
    print(
        f"{usage.wall_s:.0f} s in all, {healthy_s:.0f} s for the healthy hosts; {usage.cpu_s:.0f} s of CPU; "
        f"peak {usage.peak_bytes / 1e6:,.0f} MB.\n{len(gaps_s):,} gaps: {violations:,} under "
        f"{delay_s * 1000:,.0f} ms, the smallest {min(gaps_s) * 1000:,.0f} ms."
    )
    faults += ["gaps were violated"] * bool(violations)
    faults += [f"memory passed {MAX_BYTES / 1e6:.0f} MB"] * (usage.peak_bytes >= MAX_BYTES)
    return faults + [f"it took over {MAX_WALL_S} s"] * (usage.wall_s > MAX_WALL_S)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=2000, help="hosts, each a domain with its own address")
    options = parser.parse_args()
    namespace.enter("benchmarks.crawl_night")
    faults = Counter(night(options.hosts))
    sys.exit("\n".join(f"Failed ({count:,}): {fault}" for fault, count in faults.items()) or 0)


if __name__ == "__main__":
    main()
