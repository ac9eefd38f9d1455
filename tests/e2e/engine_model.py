"""The engine's API, as far as the journey goes. It runs processes that do not branch.

It plays three generations, which differ in their lists. 0.3 sends bare arrays, ignores most
filters and cuts a search short in silence. 0.5 pages by a cursor in a header. The newest wraps
each list in an object, and has the later routes too, which here only answer {}.
"""

import fnmatch
import itertools
import json
import re
import secrets
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.etree import ElementTree

from engine_routes import LATER

GENERATIONS = OLDEST, PAGING, NEWEST = "0.3.0", "0.5.1", "0.21.0"
ROUTES = []
DOCUMENTED = []
SESSION_VERBS = ("poll", "lock", "change", "presence", "leave")


class Refusal(Exception):
    def __init__(self, status, why):
        self.status = status
        self.body = {"error": why} if isinstance(why, str) else why


def route(method, *paths):
    """In a path, # is a key and * any segment."""

    def register(function):
        for path in paths:
            pattern = "/api/v1" + path.replace("#", r"(\d+)").replace("*", "([^/]+)")
            ROUTES.append((method, re.compile(pattern), int if "#" in path else unquote, function))
            DOCUMENTED.append((method, path.replace("#", "*")))
        return function

    return register


def find(table, key):
    if key not in table:
        raise Refusal(404, f"there is no {key}")
    return table[key]


def public(row):
    return {name: value for name, value in row.items() if not name.startswith("_")}


def parse(xml):
    try:
        return ElementTree.fromstring(xml)
    except ElementTree.ParseError as error:
        raise Refusal(400, f"not XML: {error}") from None


def shown(instance):
    variables = instance["_variables"].items()
    return {**public(instance), "variables": [{"name": n, "value": str(v)} for n, v in variables]}


def position(instance):
    return instance.get("completedAt", 0), instance["key"]


def cursor_of(instance):
    return ".".join(str(part) for part in position(instance) if part)


class Model:
    def __init__(self, users, version):
        self.users = users
        self.version = version
        self.docs = self.catalogue = True
        self.clock = itertools.count(1798791354862961176)
        self.definition_keys = itertools.count(1)
        self.keys = itertools.count((1 << 48) + 1)
        self.projects, self.drafts, self.forms, self.models, self.refs = {}, {}, {}, {}, {}
        self.definitions, self.instances, self.tasks, self.jobs = {}, {}, {}, {}
        self.incidents, self.participants, self.locks = {}, {}, {}
        self.evaluations = []

    def handle(self, request):
        """Returns a body, None for 204, and headers."""
        url = urlsplit(request.target)
        is_json = request.headers.get("Content-Type") == "application/json" and request.body
        self.call = SimpleNamespace(
            path=url.path,
            query=dict(parse_qsl(url.query)),
            json=json.loads(request.body) if is_json else {},
            body=request.body,
            user=request.user,
            headers={},
        )
        if self.version == NEWEST and any(
            method == request.method
            and re.fullmatch("/api/v1" + path.replace("*", "[^/]+"), url.path)
            for method, path in LATER.values()
        ):
            return {}, {}
        for method, pattern, convert, function in ROUTES:
            if method == request.method and (found := pattern.fullmatch(url.path)):
                return function(self, *map(convert, found.groups())), self.call.headers
        raise Refusal(404, "no such route")

    def listed(self, table, **fields):
        """The rows that pass each query parameter, which fields maps to a row's field."""
        wanted = {fields[name]: value for name, value in self.call.query.items() if name in fields}
        rows = table.values()
        return [public(row) for row in rows if all(str(row.get(k)) == v for k, v in wanted.items())]

    def page(self, rows, name, cursor=None, limit=None):
        """The first rows, in this generation's shape. cursor gives the place of a row."""
        limit = limit or int(self.call.query.get("limit", 500))
        return self.shaped(rows[:limit], len(rows), name, cursor)

    def shaped(self, rows, total, name, cursor=None):
        more = {"nextCursor": cursor(rows[-1])} if cursor and total > len(rows) else {}
        if self.version == NEWEST:
            return {"items": rows, "total": total, "truncated": total > len(rows), **more}
        if name and total > len(rows):
            self.call.headers[f"X-{name}-Truncated"] = "true"
        if more:
            self.call.headers[f"X-{name}-Next-Cursor"] = more["nextCursor"]
        return rows

    def matching(self, instance, query):
        name, _, value = map(str.strip, query.lower().rpartition("="))
        pattern = f"*{value}*" if self.version == OLDEST else value
        return [
            variable
            for variable in shown(instance)["variables"]
            if name in ("", variable["name"].lower())
            and fnmatch.fnmatchcase(variable["value"].lower(), pattern)
        ]

    @route("GET", "/info")
    def info(self):
        later = {"catalogue": self.catalogue} if self.version == NEWEST else {}
        return {"product": "Atlas", "version": self.version, "docs": self.docs, **later}

    @route("GET", "/openapi.json")
    def openapi(self):
        if not self.docs:
            raise Refusal(404, "no such route")
        paths = {}
        for method, path in DOCUMENTED + (list(LATER.values()) if self.version == NEWEST else []):
            paths.setdefault("/api/v1" + path.replace("*", "{any}"), {})[method.lower()] = {}
        return {"openapi": "3.1.0", "paths": paths}

    @route("GET", "/stats")
    def stats(self):
        waiting = len(self.tasks) + len(self.jobs)
        return {
            "activeProcessInstances": waiting,
            "activeElementInstances": waiting,
            "unresolvedIncidents": len(self.incidents),
        }

    @route("GET", "/workers")
    def workers(self):
        return {"types": [{"type": job["jobType"]} for job in self.jobs.values()], "workers": []}

    @route("GET", "/mail/outbox")
    def outbox(self):
        return {"messages": [], "truncated": False}

    @route("DELETE", "/mail/outbox")
    def clear_outbox(self):
        pass

    @route("GET", "/call-activities", "/instances/#/variable-audit", "/instances/#/data-objects")
    def nothing(self, *_):
        return []

    @route("GET", "/users/assignable")
    def assignable(self):
        return [{"username": user, "displayName": user} for user in self.users]

    @route("POST", "/projects", "/applications")
    def create_project(self):
        ident = secrets.token_hex(8)
        self.projects[ident] = {"id": ident, "name": self.call.json["name"], "_releases": []}
        return public(self.projects[ident])

    @route("GET", "/projects", "/applications")
    def list_projects(self):
        return self.listed(self.projects)

    @route("DELETE", "/projects/*", "/applications/*")
    def delete_project(self, ident):
        self.projects.pop(ident, None)

    @route("POST", "/projects/*/deploy", "/applications/*/deploy")
    def deploy_project(self, ident):
        drafts = [draft for draft in self.drafts.values() if draft["projectId"] == ident]
        made = [self.define(draft["_xml"], ident) for draft in drafts]
        return {**public(find(self.projects, ident)), "deployed": True, "definitions": made}

    @route("POST", "/applications/*/publish")
    def publish(self, ident):
        self.releases(ident).append({"version": len(self.releases(ident)) + 1, **self.call.json})
        return self.deploy_project(ident)

    @route("GET", "/applications/*/releases")
    def releases(self, ident):
        return find(self.projects, ident)["_releases"]

    @route("GET", "/applications/*/deployments")
    def deployments(self, ident):
        rows = self.listed(self.definitions)
        return {"id": ident, "definitions": [row for row in rows if row["projectId"] == ident]}

    @route("POST", "/drafts")
    def save_draft(self):
        ident = parse(self.call.body).find("{*}process").get("id")
        project = self.call.query.get("projectId")
        self.drafts[ident] = {"processId": ident, "projectId": project, "_xml": self.call.body}
        return public(self.drafts[ident])

    @route("GET", "/drafts")
    def list_drafts(self):
        return self.listed(self.drafts, projectId="projectId")

    @route("GET", "/drafts/*/xml")
    def draft_xml(self, ident):
        return find(self.drafts, ident)["_xml"]

    @route("DELETE", "/drafts/*")
    def delete_draft(self, ident):
        self.drafts.pop(ident, None)

    @route("POST", "/forms")
    def save_form(self):
        self.forms[self.call.json["id"]] = self.call.json
        return {"id": self.call.json["id"]}

    @route("GET", "/forms")
    def list_forms(self):
        return self.listed(self.forms, projectId="projectId")

    @route("GET", "/forms/*")
    def form(self, ident):
        return find(self.forms, ident)

    @route("POST", "/dmn-models")
    def upload_model(self):
        ref = re.sub("[^a-z0-9]", "-", self.call.query["handle"].lower())
        self.models[ref] = self.call.body
        return {"modelRef": ref}

    @route("GET", "/dmn-models/*/xml")
    def model_xml(self, ref):
        return find(self.models, ref)

    @route("POST", "/dmnrefs")
    def register(self):
        ident = secrets.token_hex(8)
        return self.refs.setdefault(ident, {"id": ident, **self.call.json})

    @route("GET", "/dmnrefs")
    def list_refs(self):
        return self.listed(self.refs, projectId="projectId")

    @route("GET", "/dmnrefs/*/graph")
    def graph(self, ident):
        model = parse(self.model_xml(find(self.refs, ident)["modelRef"]))
        return {"nodes": [{"id": node.get("id")} for node in model.findall("{*}decision")]}

    @route("GET", "/decisions")
    def decisions(self):
        return [node for ref in self.list_refs() for node in self.graph(ref["id"])["nodes"]]

    @route("GET", "/decisions/deployed")
    def deployed_decisions(self):
        models = [parse(row["_xml"]) for row in self.definitions.values()]
        ids = {n.get("decisionId") for m in models for n in m.findall(".//{*}calledDecision")}
        return [{"decisionId": ident} for ident in sorted(ids)]

    @route("GET", "/decisions/*/evaluations")
    def decision_evaluations(self, ident):
        return [row for row in self.evaluations if row["decisionId"] == ident]

    @route("GET", "/instances/#/decisions")
    def instance_decisions(self, key):
        return [row for row in self.evaluations if row["instanceKey"] == key]

    @route("POST", "/drafts/*/session/join")
    def join(self, draft):
        find(self.drafts, draft)
        ident = secrets.token_hex(12)
        self.participants[ident] = []
        return {"self": ident}

    @route("POST", *(f"/drafts/*/session/{verb}" for verb in SESSION_VERBS))
    def session(self, draft):
        verb = self.call.path.rpartition("/")[2]
        sent = self.call.json
        who = sent["participantId"]
        events = find(self.participants, who)
        if verb == "poll":
            self.participants[who] = []
            return {"self": who, "events": events}
        if verb == "lock" and self.locks.setdefault((draft, sent["elementId"]), who) != who:
            raise Refusal(409, "another holds that lock")
        if verb == "leave" or sent.get("action") == "release":
            self.locks = {place: holder for place, holder in self.locks.items() if holder != who}
        for queue in self.participants.values():
            queue.append({"type": verb, "data": sent})
        return None

    def define(self, xml, project):
        process = parse(xml).find("{*}process")
        ident, key = process.get("id"), next(self.definition_keys)
        self.definitions[key] = {
            "key": key,
            "processId": ident,
            "version": 1 + sum(row["processId"] == ident for row in self.definitions.values()),
            "projectId": project,
            "_xml": xml,
            "_nodes": {n.get("id"): n for n in process if not n.tag.endswith("sequenceFlow")},
        }
        return public(self.definitions[key])

    @route("POST", "/deployments")
    def deploy(self):
        return self.define(self.call.body, self.call.query.get("projectId"))

    @route("GET", "/processes")
    def processes(self):
        return self.listed(self.definitions)

    @route("GET", "/processes/#/xml")
    def process_xml(self, key):
        return find(self.definitions, key)["_xml"]

    def active(self, key):
        find(self.definitions, key)
        rows = self.instances.values()
        return [row for row in rows if row["processDefKey"] == key and row["state"] == "active"]

    @route("GET", "/processes/#/runtime", "/collaborations/#/runtime")
    def runtime(self, key):
        return {"instances": len(self.active(key)), "pools": [public(self.definitions[key])]}

    @route("DELETE", "/processes/#")
    def delete_process(self, key):
        if self.active(key):
            raise Refusal(409, "it has running instances")
        del self.definitions[key]

    def advance(self, instance):
        """Run the elements in the document's order, until one has to wait."""
        nodes = list(self.definitions[instance["processDefKey"]]["_nodes"].values())
        for node in nodes[len(instance["_steps"]) :]:
            instance["_steps"].append(node.get("id"))
            key = next(self.keys)
            row = {
                "key": key,
                "processInstanceKey": instance["key"],
                "processDefKey": instance["processDefKey"],
                "elementId": node.get("id"),
            }
            for called in node.findall(".//{*}calledDecision"):
                self.evaluations.append({"instanceKey": instance["key"], **called.attrib})
            if node.tag.endswith("userTask"):
                self.tasks[key] = row
                return
            if node.tag.endswith("serviceTask"):
                self.jobs[key] = {**row, "jobType": node.find(".//{*}taskDefinition").get("type")}
                return
        instance.update(state="completed", completedAt=next(self.clock))

    def start(self, definition, variables):
        find(self.definitions, definition)
        key = next(self.keys)
        self.instances[key] = {
            "key": key,
            "processDefKey": definition,
            "state": "active",
            "_variables": dict(variables),
            "_steps": [],
        }
        self.advance(self.instances[key])

    @route("POST", "/processes/#/instances")
    def create_instance(self, definition):
        self.start(definition, self.call.json["variables"])
        return {"definitionKey": definition, "stats": self.stats()}

    @route("GET", "/instances")
    def list_instances(self):
        query = self.call.query if self.version != OLDEST else {}
        state, limit = query.get("state", "all"), int(self.call.query.get("limit", 1000))
        scope = int(self.call.query.get("process", 0))
        rows = [row for row in self.instances.values() if scope in (0, row["processDefKey"])]
        if "element" in query:
            rows = [row for row in self.active(scope) if row["_steps"][-1] == query["element"]]
        if "process" in query:
            rows.sort(key=position, reverse=True)
        halves = {
            "active": [shown(row) for row in rows if row["state"] == "active"],
            "finished": [shown(row) for row in rows if row["state"] != "active"],
        }
        if "before" in query and (state == "all" or not scope):
            raise Refusal(400, "before needs process and a single state")
        if state == "all":
            both = halves["active"][:limit] + halves["finished"][:limit]
            return self.shaped(both, len(rows), "Instances")
        rows = halves[state]
        if "before" in query:
            before = (0, *map(int, query["before"].split(".")))[-2:]
            rows = [row for row in rows if position(row) < before]
        return self.page(rows, "Instances", cursor_of if scope else None, limit)

    @route("GET", "/instances/summary")
    def summary(self):
        return [{"processDefKey": key, "active": len(self.active(key))} for key in self.definitions]

    @route("GET", "/instances/search")
    def search(self):
        scope = int(self.call.query.get("process", 0)) if self.version != OLDEST else 0
        rows = [
            {**public(row), "variables": hits}
            for row in self.instances.values()
            if scope in (0, row["processDefKey"])
            and (hits := self.matching(row, self.call.query["q"]))
        ]
        return self.page(rows, None, limit=200)

    @route("GET", "/instances/#/variables")
    def variables(self, key):
        return self.instances.get(key, {}).get("_variables", {})

    @route("GET", "/instances/#/timeline")
    def timeline(self, key):
        return {"steps": [{"elementId": step} for step in find(self.instances, key)["_steps"]]}

    @route("GET", "/instances/#/jobs")
    def instance_jobs(self, key):
        return [job for job in self.jobs.values() if job["processInstanceKey"] == key]

    def end(self, instances):
        for instance in instances:
            instance.update(state="terminated", completedAt=next(self.clock))
            for table in (self.tasks, self.jobs, self.incidents):
                for key in [k for k in table if table[k]["processInstanceKey"] == instance["key"]]:
                    del table[key]
        return len(instances)

    @route("DELETE", "/instances/#")
    def cancel(self, key):
        self.end([find(self.instances, key)])
        return {"instanceKey": key, "state": "terminated"}

    @route("POST", "/processes/#/cancel-instances")
    def cancel_all(self, key):
        return {"canceled": self.end(self.active(key)[: int(self.call.query.get("limit", 5000))])}

    @route("POST", "/instances/terminate")
    def terminate(self):
        sent = self.call.json
        if "keys" in sent and "processDefKey" in sent:
            raise Refusal(400, "keys and processDefKey exclude each other")
        if "keys" in sent:
            return {"terminated": self.end([find(self.instances, key) for key in sent["keys"]])}
        rows = self.active(sent["processDefKey"])
        chosen = [row for row in rows if "q" not in sent or self.matching(row, sent["q"])]
        return {"terminated": self.end(chosen[: sent.get("limit", 5000)])}

    @route("POST", "/messages")
    def message(self):
        return {"name": self.call.json["name"], "stats": self.stats()}

    @route("GET", "/tasks")
    def list_tasks(self):
        before = int(self.call.query.get("before", 1 << 64))
        rows = self.listed(self.tasks, processInstance="processInstanceKey")
        older = [row for row in reversed(rows) if row["key"] < before]
        return self.page(older, "Tasks", lambda row: row["key"])

    @route("GET", "/tasks/#")
    def task(self, key):
        return find(self.tasks, key)

    @route("POST", "/tasks/#/claim", "/tasks/#/unclaim")
    def claim(self, key):
        self.task(key)["assignee"] = self.call.json.get("assignee", "")
        return {"taskKey": key, "assignee": self.task(key)["assignee"]}

    def complete(self, table, key):
        instance = self.instances[find(table, key)["processInstanceKey"]]
        del table[key]
        instance["_variables"].update(self.call.json["variables"])
        self.advance(instance)

    @route("POST", "/tasks/#/complete")
    def complete_task(self, key):
        self.complete(self.tasks, key)
        return {"taskKey": key}

    @route("POST", "/jobs/#/complete")
    def complete_job(self, key):
        self.complete(self.jobs, key)
        return {"jobKey": key}

    @route("POST", "/jobs/#/fail")
    def fail_job(self, key):
        job, element = find(self.jobs, key), next(self.keys)
        if self.call.json["retries"] == 0:
            fault = {"type": "job", "message": self.call.json.get("message", "")}
            self.incidents[element] = {**job, **fault, "elementInstanceKey": element, "jobKey": key}
        return {"jobKey": key}

    @route("GET", "/incidents")
    def list_incidents(self):
        rows = self.listed(self.incidents, instance="processInstanceKey", process="processDefKey")
        if self.version == NEWEST:
            rows = self.listed(dict(enumerate(rows)), element="elementId", type="type")
            wanted = self.call.query.get("message", "").lower()
            return self.page([row for row in rows if wanted in row["message"].lower()], "Incidents")
        return {"incidents": self.page(rows, "Incidents")}

    @route("POST", "/incidents/#/resolve")
    def resolve(self, key):
        find(self.incidents, key)
        del self.incidents[key]
        return {"elementInstanceKey": key, "retries": max(1, self.call.json["retries"])}

    @route("POST", "/instances/#/migrate/plan")
    def plan(self, key):
        at = find(self.instances, key)["_steps"][-1]
        to = {pair["from"]: pair["to"] for pair in self.call.json.get("mapping", [])}.get(at, at)
        if to in find(self.definitions, self.call.json["targetProcessDefKey"])["_nodes"]:
            return {"instanceKey": key, "migratable": True}
        return {"instanceKey": key, "problems": [{"elementId": at}], "migratable": False}

    @route("POST", "/instances/#/migrate")
    def migrate(self, key):
        if not (plan := self.plan(key))["migratable"]:
            raise Refusal(409, plan)
        self.instances[key]["processDefKey"] = self.call.json["targetProcessDefKey"]
        return plan

    @route("POST", "/processes/#/migrate-instances")
    def migrate_all(self, key):
        movable = [row for row in self.active(key) if self.plan(row["key"])["migratable"]]
        return {"migrated": len([self.migrate(row["key"]) for row in movable]), "remaining": False}
