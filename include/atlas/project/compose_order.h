/*
 * How the runner uses the helper atlas-compose, in the project's root.
 *
 *	atlas-compose up ORDER
 *
 * brings the containers up, and waits for their health checks. ORDER is JSON:
 * "engine" (or null), "offset", "files", "only": Compose's services to start,
 * if not all, and "services": the port-only services as objects of "name",
 * "port" and "written" (0 for auto). The helper says what it does on its
 * output, and leaves NAME_INFRA in .logs: "engine", "since", "error", and
 * "containers", objects of "name", "id", "services" and "problem".
 *
 *	atlas-compose logs ENGINE ID SINCE
 *
 * prints one container's output, across its restarts, until it is killed.
 *
 *	atlas-compose wait ENGINE ID
 *
 * exits once that container runs and is healthy.
 */
#ifndef ATLAS_PROJECT_COMPOSE_ORDER_H
#define ATLAS_PROJECT_COMPOSE_ORDER_H

#define COMPOSE_HELPER "atlas-compose"

#endif
