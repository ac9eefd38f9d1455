#include "engine/multi.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"

#include <event2/event.h>

static struct {
	struct event_base *base;
	CURLM *multi;
	struct event *timer;
	void (*done)(CURL *handle, CURLcode result);
} self;

static void
act(curl_socket_t socket, int readiness)
{
	const CURLMsg *message;
	int count;

	curl_multi_socket_action(self.multi, socket, readiness, &count);
	while ((message = curl_multi_info_read(self.multi, &count)) != NULL) {
		CURL *handle = message->easy_handle;
		CURLcode result = message->data.result;

		multi_remove(handle);
		self.done(handle, result);
	}
}

static void
on_event(evutil_socket_t socket, short what, void *arg)
{
	(void)arg;
	act(socket >= 0 ? socket : CURL_SOCKET_TIMEOUT,
	    (what & EV_READ ? CURL_CSELECT_IN : 0) |
	            (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static int
watch_socket(CURL *handle, curl_socket_t socket, int what, void *arg,
             void *watch)
{
	(void)handle, (void)arg;
	if (watch != NULL)
		event_free(watch);
	if (what == CURL_POLL_REMOVE)
		return 0;

	int events = (what & CURL_POLL_IN ? EV_READ : 0) |
	             (what & CURL_POLL_OUT ? EV_WRITE : 0) | EV_PERSIST;
	watch = xcheck(
		event_new(self.base, socket, (short)events, on_event, NULL));
	curl_multi_assign(self.multi, socket, watch);
	return event_add(watch, NULL);
}

static int
set_timer(CURLM *multi, long ms, void *arg)
{
	struct timeval delay = clock_timeval(ms);

	(void)multi, (void)arg;
	return ms < 0 ? evtimer_del(self.timer)
	              : evtimer_add(self.timer, &delay);
}

void
multi_init(struct event_base *base, long idle_connections,
           void (*done)(CURL *handle, CURLcode result))
{
	self.base = base;
	self.done = done;
	self.timer = xcheck(evtimer_new(base, on_event, NULL));
	self.multi = xcheck(curl_multi_init());
	curl_multi_setopt(self.multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
	curl_multi_setopt(self.multi, CURLMOPT_TIMERFUNCTION, set_timer);
	curl_multi_setopt(self.multi, CURLMOPT_MAXCONNECTS, idle_connections);
}

void
multi_add(CURL *handle)
{
	if (curl_multi_add_handle(self.multi, handle) != CURLM_OK)
		fatal("libcurl takes no more transfers");
	/* The timer would start it too, a turn of the loop later. */
	act(CURL_SOCKET_TIMEOUT, 0);
}

void
multi_resume(CURL *handle)
{
	CURLcode result = curl_easy_pause(handle, CURLPAUSE_CONT);

	if (result != CURLE_OK) {
		multi_remove(handle);
		self.done(handle, result);
	}
}

void
multi_remove(CURL *handle)
{
	curl_multi_remove_handle(self.multi, handle);
}
