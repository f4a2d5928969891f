"""Secrets that are a program's argument. Flags such as `--password` say so themselves, and are in `names`."""

import re

from tellback.privacy.secret_names import Promise
from tellback.privacy.secret_rules.rule import LINE_END, MARGIN, QUOTE, START, Rule, compiled, line_before
from tellback.privacy.secret_values import Span, is_secret, read_value, secret_at

# Arguments are parted by blanks, by a continued line, or by the commas of a list in code.
_CONTINUED = rf"(?:\\{{1,4}}|[`^]){LINE_END}{MARGIN}"
_SPACE = rf"(?:(?:[ \t]|{_CONTINUED})++|{QUOTE}, ?\[?)"
_ARGUMENTS = (
    rf"""(?:{_CONTINUED}|(?<=[ =])(?:\\"[^"\n]{{0,300}}+"|"[^"\n]{{0,300}}+"|'[^'\n]{{0,300}}+')"""
    r"""|(?! [|&]|&&|; |\\+n|",\s?"\w+":)[^\n`]){0,600}+"""
)
_PORTS = re.compile(r"[\d.]+(?::\d+){1,2}(?:/\w+)?")
_ARGUMENT = r"[^\s-]\S{0,200}+ +"
_OPTIONS = r"(?:-\S{1,40}+ +){0,4}+"


def _flag(flags: str) -> str:
    """Return a pattern for flags whose value is the next argument."""
    return rf"""(?<![^\s"'])(?:{flags})(?:{_SPACE}|=)(?!-)"""


def _joined(flags: str) -> str:
    """Return a pattern for flags that their value follows without a blank."""
    return rf"""(?<![^\s"'])(?:{flags})(?!\s|{QUOTE}[,\]\s])"""


def _user(flags: str, mark: str = ":") -> str:
    """Return a pattern for flags whose value is a user, a mark and a password."""
    return (
        rf"""(?<![^\s"'])(?:{flags})(?:{_SPACE}|=)?(?P<quote>{QUOTE})?"""
        rf"""(?P<user>[^\s"'{mark}]{{0,100}}+){mark}"""
    )


def _secret_after(flag: re.Match[str]) -> list[Span]:
    text, groups = flag.string, flag.groupdict()
    if groups.get("quote") and (value := read_value(text, flag.start("quote"))) and value.stop > flag.end():
        is_found = is_secret(text[flag.end() : value.stop], Promise.PASSWORD, quote=value.quote)
        spans = [(flag.end(), value.stop)] if is_found else []
    elif groups.get("quote"):
        spans = []
    else:
        spans = secret_at(text, flag.end(), Promise.PASSWORD)
    if not spans and groups.get("user") and is_secret(flag["user"], Promise.HINT):  # a key with no password
        return [flag.span("user")]
    return [(start, stop) for start, stop in spans if not _PORTS.fullmatch(text, start, stop)]


def _rule(programs: str, before_value: str, sample: str, harmless: str) -> Rule:
    """Make a rule from programs, parted by commas, and a pattern for what comes right before the secret."""
    names = programs.split(", ")

    def locate(match: re.Match[str]) -> list[Span]:
        text, start, regex = match.string, match.start(), compiled(before_value)
        if before_value.startswith(" "):  # the place among the arguments is fixed
            flags = [flag] if (flag := regex.match(text, start, match.end())) else []
        else:
            flags = list(regex.finditer(text, start, match.end()))
        spans: list[Span] = []
        for flag in flags:
            if not spans or flag.start() >= spans[-1][1]:
                spans += _secret_after(flag)
        return spans

    # A short name stands inside many words, so its literal includes what follows it.
    names += [
        name.replace(" ", f"{quote}, {quote}") for name in names if " " in name for quote in ('"', "'", '\\"')
    ]
    literals = [
        name + end
        for name in names
        for end in ((" ", ".exe", '",', "',", '\\",') if len(name) < 6 else ("",))
    ]
    lead = rf"{START}(?i:{'|'.join(map(re.escape, names))})(?:\.exe)?(?=[ \t]|{QUOTE},)"
    return Rule("password", literals, _ARGUMENTS, locate, sample, harmless, lead)


_PIPED = re.compile(
    r"""(?:echo|printf)(?: -n| ["']%s(?:\\n)?["'])? (?P<quote>\\*["'])?(?P<value>[^|]+?) ?\|[^|]*$"""
)


def _piped(match: re.Match[str]) -> list[Span]:
    """Locate what `echo` hands to a program that reads a password."""
    start = match.start() - len(line_before(match.string, match.start()))
    if not (echo := _PIPED.search(match.string, start, match.start())):
        return []
    if match[0] == "chpasswd":
        colon = echo["value"].find(":") + 1
        return secret_at(match.string, echo.start("value") + colon, Promise.PASSWORD) if colon else []
    return secret_at(match.string, echo.start("quote" if echo["quote"] else "value"), Promise.PASSWORD)


def _piped_string(match: re.Match[str]) -> list[Span]:
    string = compiled(rf"{QUOTE}[^\s\"']+{QUOTE} ?\Z").search(
        match.string, max(0, match.start() - 100), match.start()
    )
    return secret_at(match.string, string.start(), Promise.PASSWORD) if string else []


RULES = [
    _rule(
        "curl",
        _user(r"--user|--proxy-user|-[sSLkfvi]{0,5}[uU]"),
        "curl -s -u ann:«{12}» https://host",
        'curl -u "$USER:$PASS" https://host',
    ),
    _rule("http, https, xh", _user("-a|--auth"), "xh -a ann:«{12}» host", "xh -a ann host"),
    _rule("ab", _user("-A|-P|-a"), "ab -n 9 -A ann:«{12}» host/", "ab -n 9 -H Accept:text host/"),
    _rule(
        "etcdctl, skopeo, podman, buildah",
        _user(r"--(?:src-|dest-)?creds|(?<=etcdctl )--user"),
        "skopeo copy --creds ann:«hunter2» a b",
        "podman run --user app:staff a",
    ),
    _rule(
        "smbclient, rpcclient, smbget, winexe, net rpc, net ads",
        _user("-U|--user", "%"),
        "smbclient //a/b -U ann%«{12}»",
        "smbclient //a/b -U ann",
    ),
    _rule("lftp", _user("-u", ","), "lftp -u ann,«{12}» host", "lftp -u ann host"),
    _rule(
        "mysql, mysqldump, mysqladmin, mysqlimport, mysqlcheck, mysqlsh, mysqlpump, mysqlbinlog, mariadb, "
        "mariadb-dump, mariadb-admin, mycli, 7z, 7za, rar, unrar",
        _joined(r"-p(?!rint|rune|erm|ath|assword|rotocol|ort)|-hp"),
        "mysql -u root -p«{12}» shop",
        "mysql -u root -p shop_production",
    ),
    _rule("mysqladmin", _flag("password"), "mysqladmin -u root password «{12}»", "mysqladmin -u root status"),
    _rule(
        "docker login, podman login, buildah login, nerdctl login, skopeo login, registry login, oras login, "
        "auth login, az login, acr login, oc login, cf login, fly login, mongo, mongosh, "
        "mongodump, mongorestore, "
        "mongoexport, mongoimport, mongostat, cqlsh, cypher-shell, rabbitmqadmin, twine, couchbase-cli, "
        "ncftp, ncftpput, ncftpget, rdesktop, unlock-keychain, create-keychain, dotnet nuget, "
        "az sql, az postgres, az mysql",
        _flag("-p"),
        "docker login -u ann -p «{12}» registry",
        "docker run --name mongo -p 27017:27017 mongo",
    ),
    _rule("sshpass", r" +(?:-v +)?-p *", "sshpass -p «{12}» ssh -p 2222 host", "sshpass -e ssh -p 2222 host"),
    _rule(
        "redis-cli, valkey-cli, keydb-cli, redis-benchmark",
        _flag("-a|(?i:auth)"),
        "redis-cli -h db -a «{12}» ping",
        "redis-cli -h db -p 6379 ping",
    ),
    _rule(
        "sqlcmd, bcp, osql, isql, tsql, mssql-cli, mosquitto_pub, mosquitto_sub, ipmitool, zip, unzip, "
        "security import, amqp-publish",
        _joined("-P *+(?!-)"),
        "sqlcmd -S db -U sa -P «{12}»",
        "mosquitto_sub -h broker -p 1883",
    ),
    _rule(
        "ldapsearch, ldapadd, ldapmodify, ldapdelete, ldapwhoami, ldappasswd, "
        "add-generic-password, add-internet-password",
        _flag("-w"),
        "ldapsearch -D cn=admin -w «{12}» uid=ann",
        "ldapsearch -D cn=admin -W uid=ann",
    ),
    _rule(
        "ldappasswd, slappasswd, nuget push, choco push",
        _flag("-s(?! h)|-k"),
        "nuget push a.nupkg -k «{30}»",
        "nuget push a.nupkg -s https://host",
    ),
    _rule(
        "nuget setapikey, vault login, vault operator unseal, add-authtoken, ngrok authtoken, "
        "cargo login, snyk auth, wandb login",
        rf" +{_OPTIONS}(?=[^\s=]*\d[^\s=]*=*(?!\S))",
        "cargo login «{32}7»",
        "vault login -method=oidc role=dev2",
    ),
    _rule(
        "openssl",
        r"""(?<![^\s"'=])pass:|(?<!\S)-[kK] +| passwd(?: -\w+)* (?!-)""",
        "openssl pkcs12 -passout pass:«{12}»",
        "openssl rsa -passin env:KEY_PASS",
    ),
    _rule("ssh-keygen", _flag("-N|-P"), "ssh-keygen -t ed25519 -N «{12}»", "ssh-keygen -N '' -f id_deploy"),
    _rule("plink, pscp, psftp, putty", _flag("-pw"), "plink -pw «{12}» host", "plink -P 2222 host"),
    _rule(
        "psexec, useradd, usermod",
        _flag("-p"),
        "psexec -u ann -p «{12}» cmd",
        "useradd -m ann && mkdir -p /home/ann",
    ),
    _rule(
        "signtool, schtasks, cmdkey, xfreerdp",
        r"(?<!\S)/(?i:p|rp|pass)[ :]",
        "signtool sign /f a.pfx /p «{12}» a.exe",
        "signtool verify /pa a.exe",
    ),
    _rule(
        "net user",
        rf" +{_ARGUMENT}(?!/)(?=\S+(?: /|\s*$))",
        "net user ann «{12}» /add",
        "net user ann /delete",
    ),
    _rule(
        "net use",
        r"(?i:/user:)\S+ +(?!/)|\\\\\S+ +(?=[^\s/]+ +/(?i:user))",
        r"net use Z: \\a\b /user:ann «{12}»",
        r"net use Z: \\a\b /user:ann /persistent:yes",
    ),
    _rule(
        "htpasswd",
        rf" +(?=(?:-\S+ +)*-\w*b)(?:-C \d+ +|-\w+ +)++(?:{_ARGUMENT}){{1,2}}(?![>|-])",
        "htpasswd -bc users ann «{12}»",
        "htpasswd -c users annabel",
    ),
    _rule(
        "add_user, change_password, authenticate_user, cf auth, wpa_passphrase, sentinel auth-pass",
        rf" +{_ARGUMENT}(?=\S+\s*$)",
        "rabbitmqctl add_user ann «{12}»",
        "add_user is called by the form",
    ),
    _rule(
        "mc alias set, mc config host add",
        rf" +(?:{_ARGUMENT}){{3}}",
        "mc alias set s3 http://host ann «{12}»",
        "mc alias set s3 http://host",
    ),
    _rule(
        "convertto-securestring",
        r" +(?i:-(?:asplaintext|force|string) +)*+(?=\\*[\"'])",
        "ConvertTo-SecureString '«{12}»' -AsPlainText",
        "ConvertTo-SecureString $plain -AsPlainText",
    ),
    _rule(
        "secret set, secrets set, create-secret, put-secret-value, update-secret",
        _flag("-b|--body|--value|--secret-string") + r"(?!\\*[\"']\{)",
        "gh secret set DEPLOY --body «{12}»",
        "gh secret set DEPLOY < key.txt",
    ),
    _rule(
        "create secret",
        r"--from-literal[= ](?P<quote>\\*[\"'])?(?![\w-]*(?i:user|name|host|port|url|email)=)[\w.-]+=",
        "kubectl create secret generic db --from-literal=dsn=«{12}»",
        "kubectl create secret generic db --from-literal=user=admin",
    ),
    _rule(
        "snmpwalk, snmpget, snmpset, snmpbulkwalk",
        _flag("-c|-A|-X") + "(?!public)",
        "snmpwalk -v2c -c «{12}» host",
        "snmpwalk -v2c -c public host",
    ),
    _rule(
        "doctl, codecov, vercel, flyctl",
        _flag("-t") + r"(?=\S{20})",
        "codecov -t «{32}»",
        "vercel -t staging",
    ),
    _rule("rclone", _flag("pass|obscure"), "rclone config create a sftp pass «{12}»", "rclone copy a: b:"),
    _rule(
        "put-parameter",
        _flag("--value") + "(?=.{0,300}SecureString)|SecureString --value ",
        "aws ssm put-parameter --value «{12}» --type SecureString",
        "aws ssm put-parameter --value eu-west-1 --type String",
    ),
    _rule(
        "composer config, poetry config",
        rf"http-basic\.{_ARGUMENT}{_ARGUMENT}|(?:-oauth|-token|bearer)\.{_ARGUMENT}",
        "composer config http-basic.host ann «{12}»",
        "composer config repositories.a vcs host",
    ),
    _rule(
        "bundle config",
        r"\.\w{2,20} +[\w.@-]{1,60}:(?!/)",
        "bundle config gems.host ann:«{12}»",
        "bundle config mirror.org https://host",
    ),
    _rule(
        "wifi connect",
        _flag("password"),
        "nmcli dev wifi connect Home password «{12}»",
        "nmcli dev wifi connect Home --ask",
    ),
    Rule(
        "password",
        ["| convertto-securestring"],
        r"\|",
        _piped_string,
        "'«{12}»' | ConvertTo-SecureString -AsPlainText",
        "$plain | ConvertTo-SecureString -AsPlainText",
    ),
    Rule(
        "password",
        [
            "--password-stdin",
            "--with-token",
            "sudo -s",
            "chpasswd",
            "passwd --stdin",
            "--passphrase-fd",
            "secret create",
            "--data-file=-",
            "kinit",
        ],
        r"sudo -S|chpasswd|--[a-z-]{4,20}|passwd|secret create|kinit",
        _piped,
        "echo '«{12}»' | docker login -u ann --password-stdin",
        'echo "$TOKEN" | docker login -u ann --password-stdin',
    ),
]
