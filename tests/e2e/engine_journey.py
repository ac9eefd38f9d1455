"""A user's way through every tool of the engine toolset."""

import json
import uuid

BIG = 9007199254740993  # a double cannot hold it

BPMN = """<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
    xmlns:zeebe="http://camunda.org/schema/zeebe/1.0">
  <process id="{id}" name="Bücher &amp; more" isExecutable="true">
    <startEvent id="ordered"/>
    <sequenceFlow id="f1" sourceRef="ordered" targetRef="price"/>
    <businessRuleTask id="price"><extensionElements>
      <zeebe:calledDecision decisionId="{id}_rate" resultVariable="rate"/>
    </extensionElements></businessRuleTask>
    <sequenceFlow id="f2" sourceRef="price" targetRef="{task}"/>
    <userTask id="{task}" name="Approve"/>
    <sequenceFlow id="f3" sourceRef="{task}" targetRef="ship"/>
    <serviceTask id="ship"><extensionElements>
      <zeebe:taskDefinition type="{id}_ship"/>
    </extensionElements></serviceTask>
    <sequenceFlow id="f4" sourceRef="ship" targetRef="done"/>
    <endEvent id="done"/>
  </process>
</definitions>"""

DMN = """<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/"
    id="rates" name="rates" namespace="urn:shop">
  <decision id="{id}_rate" name="{id}_rate">
    <variable name="{id}_rate"/>
    <literalExpression><text>7</text></literalExpression>
  </decision>
</definitions>"""


def column(rows, name):
    return [row[name] for row in rows]


def rows_of(reply):
    """A list's rows, in whichever shape an engine's generation gives them."""
    return reply if isinstance(reply, list) else reply.get("items", reply.get("incidents"))


def all_rows(client, tool, /, **arguments):
    """Goes on as each reply says, by its cursor or else by its offset."""
    rows = []
    while True:
        text = client.text(tool, **arguments)
        assert len(text.encode()) <= arguments.get("max_bytes", 40_000)
        page = json.loads(text)
        rows += rows_of(page)
        if isinstance(page, list) or not page["truncated"]:
            return rows
        if "nextCursor" in page:
            arguments.update(before=page["nextCursor"], offset=None)
        else:
            arguments.update(offset=page["omitted"]["nextOffset"])


class Journey:
    """Needs a client with text() and error(), and names all that it makes anew."""

    def __init__(self, client):
        self.client = client
        self.used = set()
        self.id = "order_" + uuid.uuid4().hex[:8]

    def text(self, tool, /, **arguments):
        self.used.add("atlas_" + tool)
        return self.client.text("atlas_" + tool, **arguments)

    def call(self, tool, /, **arguments):
        return json.loads(self.text(tool, **arguments))

    def refused(self, status, tool, /, **arguments):
        text = self.client.error("atlas_" + tool, **arguments)
        assert text.startswith(f"atlas server error ({status}): "), text
        return text

    def model(self, task="approve"):
        return BPMN.format(id=self.id, task=task)

    def start(self, key, **variables):
        assert self.call("create_instance", key=key, variables=variables)["definitionKey"] == key
        return max(column(self.running(key), "key"))

    def running(self, key):
        return self.call("list_instances", process=key, state="active")["items"]

    def run(self):
        self.server()
        self.applications()
        self.decisions()
        self.drafts_and_forms()
        self.editing_together()
        self.deploying()
        self.human_task()
        self.incident()
        self.history()
        self.migration()
        self.terminating()
        self.crowd()
        self.deleting()

    def server(self):
        assert self.call("info")["product"] == "Atlas"
        assert self.call("stats")["unresolvedIncidents"] >= 0
        assert {"types", "workers"} <= set(self.call("workers"))
        assert self.call("clear_mail_outbox") == {"cleared": True}
        assert self.call("mail_outbox", limit=5) == {"messages": [], "truncated": False}

    def applications(self):
        self.project = self.call("create_project", name=self.id)["id"]
        self.spare = self.call("create_application", name=self.id + " spare")["id"]
        assert self.project in column(self.call("list_projects"), "id")
        assert self.spare in column(self.call("list_applications"), "id")

    def decisions(self):
        dmn = DMN.format(id=self.id)
        ref = self.call("upload_decision_model", handle=self.id, xml=dmn)["modelRef"]
        assert self.text("get_decision_model", ref=ref) == dmn
        made = self.call("register_decision", name="Rates", modelRef=ref, projectId=self.project)
        assert column(self.call("list_decision_refs", projectId=self.project), "id") == [made["id"]]
        listed = self.call("list_decisions", projectId=self.project)
        assert column(listed, "id") == [self.id + "_rate"]
        assert column(self.call("dmnref_graph", id=made["id"])["nodes"], "id") == [
            self.id + "_rate"
        ]

    def drafts_and_forms(self):
        saved = self.call("save_draft", xml=self.model(), projectId=self.project)
        assert saved["processId"] == self.id
        assert column(self.call("list_drafts", projectId=self.project), "processId") == [self.id]
        assert self.call("list_drafts", projectId=self.spare) == []
        assert "Bücher &amp; more" in self.text("get_draft_xml", id=self.id)

        form = self.id + " a/b?c#d%2F"
        schema = {"type": "default", "components": [{"key": "ok", "type": "checkbox"}]}
        self.call("save_form", id=form, name="Approval", schema=schema, projectId=self.project)
        assert column(self.call("list_forms", projectId=self.project), "id") == [form]
        assert self.call("get_form", id=form)["schema"] == schema

    def editing_together(self):
        ann, bob = (
            {
                "draftId": self.id,
                "participantId": self.call("join_session", draftId=self.id, name=name)["self"],
            }
            for name in ("first", "second")
        )
        done = {"ok": True, "draftId": self.id}
        lock = {"elementId": "approve", "action": "acquire"}
        assert self.call("session_lock", **ann, **lock) == done
        self.refused(409, "session_lock", **bob, **lock)
        assert self.call("session_presence", **ann, selection="approve") == done
        assert self.call("session_change", **ann, elementId="approve", xml="<userTask/>") == done
        assert "change" in column(self.call("session_poll", **bob)["events"], "type")
        assert self.call("leave_session", **ann) == done
        assert self.call("session_lock", **bob, **lock) == done
        assert self.call("leave_session", **bob) == done

    def deploying(self):
        self.refused(400, "deploy", xml="<definitions")
        (first,) = self.call("deploy_project", id=self.project)["definitions"]
        (second,) = self.call("deploy_application", id=self.project)["definitions"]
        (third,) = self.call("publish_application", id=self.project, note="One")["definitions"]
        assert column((first, second, third), "version") == [1, 2, 3]
        self.unused, self.key = first["key"], third["key"]
        assert column(self.call("application_releases", id=self.project), "note") == ["One"]
        deployed = self.call("application_deployments", id=self.project)
        assert self.key in column(deployed["definitions"], "key")
        assert self.key in column(self.call("list_processes"), "key")
        assert f'id="{self.id}"' in self.text("get_process_xml", key=self.key)
        assert self.id not in column(self.call("call_activities"), "callerProcessId")

    def human_task(self):
        self.instance = self.start(self.key, order=BIG, price=19.99, tag=self.id)
        variables = self.text("instance_variables", key=str(self.instance))
        assert f'"order":{BIG}' in variables and '"price":19.99' in variables
        assert self.call("process_runtime", key=self.key)["instances"] == 1
        assert column(self.call("collaboration_runtime", key=self.key)["pools"], "key") == [
            self.key
        ]

        (task,) = self.call("list_tasks", processInstance=self.instance)["items"]
        key = task["key"]
        users = column(self.call("assignable_users"), "username")
        user = users[0] if users else "clerk"
        assert self.call("claim_task", key=key, assignee=user)["assignee"] == user
        assert self.call("get_task", key=key)["assignee"] == user
        assert self.call("unclaim_task", key=key)["assignee"] == ""
        assert self.call("complete_task", key=key, variables={"ok": True}) == {"taskKey": key}
        self.refused(404, "complete_task", key=key)

    def incident(self):
        (job,) = self.call("instance_jobs", key=self.instance)
        self.call("fail_job", key=job["key"], message="The van to Zürich is full")
        page = self.call("list_incidents", instance=self.instance, element="ship", message="ZÜR")
        assert column(rows_of(page), "jobKey") == [job["key"]] and not page["truncated"]
        for miss in ({"element": "price"}, {"type": "timer"}, {"message": "bike"}):
            assert rows_of(self.call("list_incidents", instance=self.instance, **miss)) == []
        key = rows_of(page)[0]["elementInstanceKey"]
        assert self.call("resolve_incident", key=key)["retries"] == 1
        self.call("complete_job", key=job["key"], reason="By hand", variables={"sent": 1})
        assert self.call("publish_message", name=self.id, correlationKey="7")["name"] == self.id

    def history(self):
        assert self.running(self.key) == []
        finished = self.call("list_instances", process=self.key, state="finished")["items"]
        assert column(finished, "state") == ["completed"]
        found = self.call("search_instances", q=f"tag={self.id}", process=self.key)
        assert column(rows_of(found), "key") == [self.instance]
        assert not rows_of(self.call("search_instances", q=f"tag={self.id}", process=self.unused))
        assert self.key in column(self.call("instances_summary"), "processDefKey")
        steps = self.call("instance_timeline", key=self.instance)["steps"]
        assert column(steps, "elementId") == ["ordered", "price", "approve", "ship", "done"]
        assert self.call("variable_audit", key=self.instance) == []
        assert self.call("instance_data_objects", key=self.instance) == []
        rate = self.id + "_rate"
        assert column(self.call("instance_decisions", key=self.instance), "decisionId") == [rate]
        assert rate in column(self.call("deployed_decisions"), "decisionId")
        assert column(self.call("decision_evaluations", id=rate), "instanceKey") == [self.instance]

    def migration(self):
        keys = [self.start(self.key, batch=name) for name in "abcdef"]
        page = self.call("list_tasks", limit=1)
        assert page["truncated"] and column(page["items"], "key") == [page["nextCursor"]]
        older = self.call("list_tasks", limit=1, before=page["nextCursor"])["items"]
        assert column(older, "processInstanceKey") == [keys[-2]]
        assert self.call("list_instances", process=self.key, limit=2)["truncated"]

        self.target = self.call("deploy", xml=self.model("review"), projectId=self.project)["key"]
        move = {"targetProcessDefKey": self.target, "reason": "Renamed"}
        mapping = [{"from": "approve", "to": "review"}]
        plan = self.call("migration_plan", key=keys[0], targetProcessDefKey=self.target)
        assert not plan["migratable"]
        assert '"problems"' in self.refused(409, "migrate_instance", key=keys[0], **move)
        assert self.call("migrate_instance", key=keys[0], mapping=mapping, **move)["migratable"]
        moved = self.call("migrate_instances", key=self.key, mapping=mapping, limit=100, **move)
        assert moved["migrated"] == 5

    def terminating(self):
        keys = sorted(column(self.running(self.target), "key"))
        self.refused(409, "delete_process", key=self.target)
        assert self.call("cancel_instance", key=keys[0])["state"] == "terminated"
        assert self.call("terminate_instances", keys=[str(keys[1])])["terminated"] == 1
        ended = self.call("terminate_instances", processDefKey=self.target, q="batch=c")
        assert ended["terminated"] == 1
        assert self.call("cancel_instances", key=self.target, limit=1)["canceled"] == 1
        assert self.call("cancel_instances", key=self.target)["canceled"] == 2

    def crowd(self):
        """More matches of one definition than a search returns, and a few of another."""
        mail, count = f"{self.id}@Example.org", 210
        for key in [self.target] * count + [self.key] * 3:
            self.call("create_instance", key=key, variables={"email": mail, "pad": "x" * 200})
        query = f"EMAIL={mail.lower()}"
        assert self.call("search_instances", q=query)["truncated"]
        found = rows_of(self.call("search_instances", q=query, process=self.key))
        assert sorted(column(found, "key")) == sorted(column(self.running(self.key), "key"))
        assert self.call("terminate_instances", processDefKey=self.key, q=query)["terminated"] == 3

        for tool, filters in {
            "list_instances": {"process": self.target, "state": "active"},
            "list_tasks": {},
        }.items():
            rows = all_rows(self, tool, max_bytes=20_000, **filters)
            ours = [row["key"] for row in rows if row["processDefKey"] == self.target]
            assert len(ours) == len(set(ours)) == count
        assert self.call("cancel_instances", key=self.target)["canceled"] == count

    def deleting(self):
        assert self.call("delete_process", key=self.unused) == {"deleted": True, "key": self.unused}
        self.refused(404, "get_process_xml", key=self.unused)
        assert self.call("delete_application", id=self.spare) == {"deleted": True, "id": self.spare}
        for _ in range(2):
            gone = self.call("delete_project", id=self.project)
            assert gone == {"deleted": True, "id": self.project}
        assert not {self.project, self.spare} & set(column(self.call("list_projects"), "id"))
        assert self.id in column(self.call("list_drafts"), "processId")
        assert self.key in column(self.call("list_processes"), "key")
        assert self.call("delete_draft", id=self.id) == {"deleted": True, "id": self.id}
        self.refused(404, "get_draft_xml", id=self.id)
