# Writes day-1.csv up to day-DAYS.csv, of ROWS rows each: awk -v DAYS=7 -v ROWS=2000 -v IDS=500 -f days.awk
# A day has IDS users and as many items, of which a tenth are new. Each has a hidden effect on the labels.
function effect(id, salt) {
    return sin(id * 12.9898 + salt)
}

function draw(day) {
    return int(day * IDS / 10 + rand() * IDS)
}

# Of 17 digits.
function item_name(id) {
    return sprintf("90000000%09d", id)
}

BEGIN {
    srand(1)
    for (day = 1; day <= DAYS; day++) {
        file = "day-" day ".csv"
        print "clicked,bought,user,item,history,shop,price" >file
        for (row = 0; row < ROWS; row++) {
            user = draw(day)
            item = draw(day)
            shop = int(rand() * 9)
            price = int(rand() * 1000) / 10
            history = ""
            for (i = user % 4; i > 0; i--) history = history item_name(user - i) (i > 1 ? "|" : "")
            clicked = rand() < 1 / (1 + exp(price / 100 - 1.5 * effect(user, 1) - 1.5 * effect(item, 2)))
            bought = rand() < 1 / (1 + exp(1 - 2 * effect(shop, 3)))
            printf "%d,%s,u%d,%s,%s,%d,%s\n", clicked, bought ? "yes" : "no", user, item_name(item), history, shop, price >file
        }
        close(file)
    }
}
