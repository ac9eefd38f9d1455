/* The stages of config_parse(), in order. Each adds its problems to report. */
#ifndef ATLAS_CONFIG_STAGES_H
#define ATLAS_CONFIG_STAGES_H

#include "atlas/config/ports.h"
#include "config/document.h"

/* The tree of atlas.yaml with that of atlas.local.yaml laid over it. */
const struct node *config_merge(const struct node *base,
                                const struct node *local,
                                struct report *report);

/*
 * Fills a zeroed model from a tree, with the services sorted by name. A value
 * that is wrong is left out, so a required one may be missing.
 */
void config_decode(struct config *config, const struct node *root,
                   struct report *report);

/*
 * Checks what concerns more than one value, and gives each dependency its
 * index, which is SIZE_MAX if it names no other service.
 */
void config_check(struct config *config, struct report *report);

/* Gives each port its final number, wherever the configuration names it. */
void config_resolve_ports(struct config *config, const struct port_plan *plan,
                          struct report *report);

/* Moves the services into the order that they start in. */
void config_order(struct config *config, struct report *report);

#endif
