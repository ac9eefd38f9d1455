/* atlas-reader: apart from atlas, so that there is less to load at each start.
 */
#include "atlas/base/json.h"
#include "atlas/reader/reader.h"

int
main(void)
{
	json_init();
	reader_main();
}
